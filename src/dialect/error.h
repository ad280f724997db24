/* Errors of the gateway's own, in the form that each dialect's clients raise. */
#ifndef SPILLWAY_DIALECT_ERROR_H
#define SPILLWAY_DIALECT_ERROR_H

#include "base/buffer.h"
#include "base/wire.h"

#include <spillway/reason.h>

struct api_error {
    const char *code;
    spw_span message;
    const char *type;  /* NULL for "spillway_error" */
    const char *param; /* the field at fault; may be NULL */
    spw_span targets;  /* a JSON array; may be absent */
};

/* A provider's rejection, in the codes and phrases by which the dialect's agents know it. Its
 * message is written into `message`. */
struct api_error error_of_rejection(enum dialect dialect, spw_reason reason, const char *words,
                                    struct buffer *message);

void error_write_body(struct buffer *out, enum dialect dialect, const struct api_error *error);
/* For a client that has had the head of a stream. */
void error_write_event(struct buffer *out, enum dialect dialect, const struct api_error *error);

#endif
