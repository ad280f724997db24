#include "dialect/codec.h"

#define CODEC(name)                                                                                \
    { name##_read_request, name##_write_request, &name##_answer_reader, &name##_answer_writer }

const struct codec *codec_of(enum dialect dialect) {
    static const struct codec codecs[DIALECT_COUNT] = {CODEC(chat), CODEC(messages),
                                                       CODEC(responses)};
    return &codecs[dialect];
}
