#include "dialect/edit/seals.h"

enum sealing { UNSEALED, SEALED, MARKED };

static enum sealing sealing_of(spw_span block) {
    spw_span type, signature, encrypted;
    JSON_PICK(block, {"type", &type}, {"signature", &signature}, {"encrypted_content", &encrypted});
    if (!span_in(json_inner(type), "thinking|redacted_thinking|reasoning")) return UNSEALED;
    return seal_carried(span_or(signature, encrypted)).ptr ? MARKED : SEALED;
}

struct survey {
    struct unsealing found;
    bool (*is_refused)(void *context, spw_span block);
    void *context;
    const char *last_kept;
};

static void survey_blocks(struct survey *survey, spw_span list) {
    spw_json_cursor blocks = spw_json_open(list);
    for (spw_span block; spw_json_element(&blocks, &block);) {
        enum sealing sealing = sealing_of(block);
        bool refused =
            sealing == SEALED && survey->is_refused && survey->is_refused(survey->context, block);
        if (refused) survey->found.last_refused = block;
        if (sealing == SEALED) survey->last_kept = refused ? NULL : block.ptr;
        survey->found.any |= refused || sealing == MARKED;
    }
}

struct unsealing seals_survey(const struct body *body, enum dialect dialect,
                              bool (*is_refused)(void *context, spw_span block), void *context) {
    struct survey survey = {.is_refused = is_refused, .context = context};
    if (dialect == DIALECT_CHAT || (!is_refused && !span_find(body->text, SPAN(SEAL_MARK))))
        return survey.found;
    if (dialect == DIALECT_RESPONSES) {
        survey_blocks(&survey, body_field(body, "input"));
        return survey.found;
    }
    spw_json_cursor messages = spw_json_open(body_field(body, "messages"));
    spw_span message, role, content;
    bool in_loop = false;
    while (JSON_PICK_NEXT(&messages, &message, {"role", &role}, {"content", &content})) {
        if (spw_json_is(role, "assistant")) {
            survey_blocks(&survey, content);
            continue;
        }
        in_loop = spw_json_is(spw_json_get(spw_json_first(content), "type"), "tool_result");
        if (!in_loop) survey.last_kept = NULL;
    }
    survey.found.stops_thinking =
        survey.found.any && in_loop && !survey.last_kept &&
        spw_json_is(spw_json_get(body_field(body, "thinking"), "type"), "enabled");
    return survey.found;
}

static bool must_go(spw_span block, const struct unsealing *unsealing) {
    enum sealing sealing = sealing_of(block);
    return sealing == MARKED || (sealing == SEALED && unsealing->last_refused.ptr &&
                                 block.ptr <= unsealing->last_refused.ptr);
}

/* An id ties a call or message to the reasoning before it. */
static void remove_id(struct splice *splice, spw_span item) {
    if (!span_in(json_inner(spw_json_get(item, "type")), "message|function_call|custom_tool_call"))
        return;
    struct splice_walk walk = splice_enter(splice, item);
    spw_json_cursor members = spw_json_open(item);
    for (spw_span key, value; spw_json_member(&members, &key, &value);)
        (spw_json_is(key, "id") ? splice_remove
                                : splice_keep)(&walk, span_between(key.ptr, span_end(value)));
}

static void remove_blocks(struct splice *splice, spw_span list, enum dialect dialect,
                          const struct unsealing *unsealing) {
    if (!json_is_array(list)) return;
    struct splice_walk walk = splice_enter(splice, list);
    spw_json_cursor blocks = spw_json_open(list);
    bool any_gone = false;
    for (spw_span block; spw_json_element(&blocks, &block);) {
        if (must_go(block, unsealing)) {
            splice_remove(&walk, block);
            any_gone = true;
            continue;
        }
        splice_keep(&walk, block);
        if (any_gone && dialect == DIALECT_RESPONSES) remove_id(splice, block);
    }
}

static bool would_be_emptied(spw_span content, const struct unsealing *unsealing) {
    spw_json_cursor blocks = spw_json_open(content);
    for (spw_span block; spw_json_element(&blocks, &block);)
        if (!must_go(block, unsealing)) return false;
    return spw_json_first(content).ptr != NULL;
}

void seals_remove(struct splice *splice, spw_span list, enum dialect dialect,
                  const struct unsealing *unsealing) {
    if (dialect == DIALECT_RESPONSES) {
        remove_blocks(splice, list, dialect, unsealing);
        return;
    }
    struct splice_walk walk = splice_enter(splice, list);
    spw_json_cursor messages = spw_json_open(list);
    spw_span message, role, content;
    while (JSON_PICK_NEXT(&messages, &message, {"role", &role}, {"content", &content})) {
        if (!spw_json_is(role, "assistant")) content = NO_SPAN;
        if (would_be_emptied(content, unsealing)) {
            splice_remove(&walk, message);
            continue;
        }
        splice_keep(&walk, message);
        remove_blocks(splice, content, dialect, unsealing);
    }
}

bool seals_are_blamed(spw_span message) {
    return span_has_any(message, "ignature|ncrypted|redacted_thinking|thinking block|"
                                 "`thinking` block|'rs_|reasoning item");
}
