/* All that translation knows of one dialect. Each has a folder with a file for each of these. */
#ifndef SPILLWAY_DIALECT_CODEC_H
#define SPILLWAY_DIALECT_CODEC_H

#include "dialect/neutral/completion.h"
#include "dialect/neutral/prompt.h"

struct codec {
    void (*read_request)(struct prompt *prompt, const struct body *body);
    /* The members after `model`. Returns where in `out` the conversation starts: it comes last. */
    size_t (*write_request)(struct buffer *out, struct prompt *prompt);
    const struct answer_reader *answer_reader;
    const struct answer_writer *answer_writer;
};

const struct codec *codec_of(enum dialect dialect);

#define DECLARE_CODEC(name)                                                                        \
    void name##_read_request(struct prompt *prompt, const struct body *body);                      \
    size_t name##_write_request(struct buffer *out, struct prompt *prompt);                        \
    extern const struct answer_reader name##_answer_reader;                                        \
    extern const struct answer_writer name##_answer_writer

DECLARE_CODEC(chat);
DECLARE_CODEC(messages);
DECLARE_CODEC(responses);

#endif
