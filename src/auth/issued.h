/* Reading what a command, a file or a token service gives. */
#ifndef SPILLWAY_AUTH_ISSUED_H
#define SPILLWAY_AUTH_ISSUED_H

#include "base/buffer.h"

#define ISSUED_SECRETS 3

/* All zeros is none. */
struct issued {
    struct buffer text;               /* a key, or AWS's credentials as JSON */
    spw_span secrets[ISSUED_SECRETS]; /* in `text` */
    int64_t life_ms;                  /* 0 if it does not say */
};

/* `output` is a bare key, or JSON. Returns what is wrong with it, in words that never quote it, or
 * NULL. */
const char *issued_read(struct issued *issued, spw_span output, bool is_aws, int64_t unix_ms);
/* Adds the plain words of a complaint. Any other, and any that `output` holds, may be a secret. */
void issued_put_complaint(struct buffer *out, spw_span complaint, spw_span output);

#endif
