/* Anthropic's Messages: what the files of this folder give to its descriptor. */
#ifndef SPILLWAY_DIALECT_MESSAGES_MESSAGES_H
#define SPILLWAY_DIALECT_MESSAGES_MESSAGES_H

#include "dialect/edit/tailor.h"
#include "dialect/neutral/completion.h"

extern const struct codec messages_codec;

void messages_read_request(struct prompt *prompt, const struct body *body);
size_t messages_write_request(struct buffer *out, struct prompt *prompt);
extern const struct answer_reader messages_answer_reader;
extern const struct answer_writer messages_answer_writer;
void messages_survey_seals(struct seal_survey *survey, const struct body *body);
void messages_edit_conversation(struct splice *splice, spw_span list,
                                const struct fitting *fitting);
void messages_choose_thinking(struct outline *outline, const struct fitting *fitting);
void messages_settle_thinking(struct outline *outline, const struct fitting *fitting);
/* 0 if there is to be no thinking, or the limit leaves no room for any. */
int64_t thinking_budget(enum effort effort, int64_t max_tokens);

#define MESSAGES_EDITING(more_quirks, settle)                                                      \
    {                                                                                              \
        "messages",                                                                                \
            QUIRK_NO_SAMPLING | QUIRK_ADAPTIVE_THINKING | QUIRK_BUDGET_THINKING |                  \
                QUIRK_NO_LATE_SYSTEM | (more_quirks),                                              \
            messages_survey_seals, messages_edit_conversation, messages_choose_thinking, settle,   \
            .needs_limit = true, .has_system_field = true                                          \
    }

#endif
