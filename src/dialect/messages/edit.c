/* Taking out the thinking blocks that a target would refuse. */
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

static void remove_blocks(struct splice *splice, spw_span content,
                          const struct unsealing *unsealing) {
    struct splice_walk walk = splice_enter(splice, content);
    spw_json_cursor blocks = spw_json_open(content);
    for (spw_span block; spw_json_element(&blocks, &block);)
        splice_keep_if(&walk, block, !seal_must_go(block, unsealing));
}

void messages_edit_conversation(struct splice *splice, spw_span list,
                                const struct fitting *fitting) {
    if (!fitting->unsealing.any) return;
    DROP(fitting->dropped, "thinking_blocks");
    struct splice_walk walk = splice_enter(splice, list);
    spw_json_cursor messages = spw_json_open(list);
    spw_span message, role, content;
    while (JSON_PICK_NEXT(&messages, &message, {"role", &role}, {"content", &content})) {
        bool has_blocks = spw_json_is(role, "assistant") && json_is_array(content);
        bool goes = has_blocks && would_be_emptied(content, &fitting->unsealing);
        splice_keep_if(&walk, message, !goes);
        if (has_blocks && !goes) remove_blocks(splice, content, &fitting->unsealing);
    }
}
