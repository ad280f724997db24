/* Taking out the thinking blocks that a target would refuse. */
#include "dialect/edit/within.h"
#include "dialect/messages/messages.h"

void messages_survey_seals(struct seal_survey *survey, const struct body *body) {
    spw_json_cursor messages = spw_json_open(body_field(body, "messages"));
    spw_span message, role, content;
    bool in_loop = false;
    while (JSON_PICK_NEXT(&messages, &message, {"role", &role}, {"content", &content})) {
        if (spw_json_is(role, "assistant")) {
            seals_survey_blocks(survey, content);
            continue;
        }
        in_loop = spw_json_is(spw_json_get(spw_json_first(content), "type"), "tool_result");
        if (!in_loop) survey->last_kept = NULL;
    }
    survey->found.stops_thinking =
        survey->found.any && in_loop && !survey->last_kept &&
        spw_json_is(spw_json_get(body_field(body, "thinking"), "type"), "enabled");
}

static bool would_be_emptied(spw_span content, const struct unsealing *unsealing) {
    spw_json_cursor blocks = spw_json_open(content);
    for (spw_span block; spw_json_element(&blocks, &block);)
        if (!seal_must_go(block, unsealing)) return false;
    return spw_json_first(content).ptr != NULL;
}

static void edit_blocks(struct splice *splice, spw_span content, const struct fitting *fitting) {
    struct splice_walk walk = splice_enter(splice, content);
    spw_json_cursor blocks = spw_json_open(content);
    for (spw_span block; spw_json_element(&blocks, &block);) {
        bool goes = seal_must_go(block, &fitting->unsealing);
        splice_keep_if(&walk, block, !goes);
        if (!goes) edit_within(splice, block, fitting, false);
    }
}

static void edit_message(struct splice *splice, spw_span message, spw_span sealed,
                         const struct fitting *fitting) {
    struct splice_walk walk = splice_enter(splice, message);
    spw_json_cursor members = spw_json_open(message);
    for (spw_span key, value; spw_json_member(&members, &key, &value);) {
        if (value.ptr != sealed.ptr) {
            edit_member(&walk, key, value, fitting, true);
            continue;
        }
        splice_keep(&walk, span_between(key.ptr, span_end(value)));
        edit_blocks(splice, value, fitting);
    }
}

void messages_edit_conversation(struct splice *splice, spw_span list,
                                const struct fitting *fitting) {
    if (!fitting->unsealing.any) {
        edit_within(splice, list, fitting, true);
        return;
    }
    DROP(fitting->dropped, "thinking_blocks");
    struct splice_walk walk = splice_enter(splice, list);
    spw_json_cursor messages = spw_json_open(list);
    spw_span message, role, content;
    while (JSON_PICK_NEXT(&messages, &message, {"role", &role}, {"content", &content})) {
        spw_span sealed =
            spw_json_is(role, "assistant") && json_is_array(content) ? content : NO_SPAN;
        bool goes = would_be_emptied(sealed, &fitting->unsealing);
        splice_keep_if(&walk, message, !goes);
        if (!goes) edit_message(splice, message, sealed, fitting);
    }
}
