/* Taking out the reasoning items that a target would refuse. */
#include "dialect/edit/within.h"
#include "dialect/responses/responses.h"

void responses_survey_seals(struct seal_survey *survey, const struct body *body) {
    seals_survey_blocks(survey, body_field(body, "input"));
}

/* An id ties a call or message to the reasoning before it. */
static void edit_item(struct splice *splice, spw_span item, bool is_untied,
                      const struct fitting *fitting) {
    bool loses_id = is_untied && span_in(json_inner(spw_json_get(item, "type")),
                                         "message|function_call|custom_tool_call");
    struct splice_walk walk = splice_enter(splice, item);
    spw_json_cursor members = spw_json_open(item);
    for (spw_span key, value; spw_json_member(&members, &key, &value);) {
        if (loses_id && spw_json_is(key, "id"))
            splice_remove(&walk, span_between(key.ptr, span_end(value)));
        else
            edit_member(&walk, key, value, fitting, true);
    }
}

void responses_edit_conversation(struct splice *splice, spw_span list,
                                 const struct fitting *fitting) {
    if (!fitting->unsealing.any) {
        edit_within(splice, list, fitting, true);
        return;
    }
    DROP(fitting->dropped, "reasoning_items");
    struct splice_walk walk = splice_enter(splice, list);
    spw_json_cursor items = spw_json_open(list);
    bool any_gone = false;
    for (spw_span item; spw_json_element(&items, &item);) {
        bool goes = seal_must_go(item, &fitting->unsealing);
        splice_keep_if(&walk, item, !goes);
        if (!goes) edit_item(splice, item, any_gone, fitting);
        any_gone |= goes;
    }
}
