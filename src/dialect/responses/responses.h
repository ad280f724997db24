/* OpenAI's Responses: what the files of this folder give to its descriptor. */
#ifndef SPILLWAY_DIALECT_RESPONSES_RESPONSES_H
#define SPILLWAY_DIALECT_RESPONSES_RESPONSES_H

#include "dialect/edit/tailor.h"
#include "dialect/neutral/completion.h"

void responses_read_request(struct prompt *prompt, const struct body *body);
size_t responses_write_request(struct buffer *out, struct prompt *prompt);
extern const struct answer_reader responses_answer_reader;
extern const struct answer_writer responses_answer_writer;
void responses_survey_seals(struct seal_survey *survey, const struct body *body);
void responses_edit_conversation(struct splice *splice, spw_span list,
                                 const struct fitting *fitting);

#endif
