#include "dialect/edit/seals.h"

enum sealing { UNSEALED, SEALED, MARKED };

static enum sealing sealing_of(spw_span block) {
    spw_span type, signature, encrypted;
    JSON_PICK(block, {"type", &type}, {"signature", &signature}, {"encrypted_content", &encrypted});
    if (!span_in(json_inner(type), "thinking|redacted_thinking|reasoning")) return UNSEALED;
    return seal_carried(span_or(signature, encrypted)).ptr ? MARKED : SEALED;
}

void seals_survey_blocks(struct seal_survey *survey, spw_span list) {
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

struct unsealing seals_survey(const struct body *body, const struct dialect *dialect,
                              bool (*is_refused)(void *context, spw_span block), void *context) {
    struct seal_survey survey = {.is_refused = is_refused, .context = context};
    if (dialect->editing.survey_seals && (is_refused || span_find(body->text, SPAN(SEAL_MARK))))
        dialect->editing.survey_seals(&survey, body);
    return survey.found;
}

bool seal_must_go(spw_span block, const struct unsealing *unsealing) {
    enum sealing sealing = sealing_of(block);
    return sealing == MARKED || (sealing == SEALED && unsealing->last_refused.ptr &&
                                 block.ptr <= unsealing->last_refused.ptr);
}
