/* AWS's Signature Version 4, for a POST. */
#ifndef SPILLWAY_AUTH_SIGV4_H
#define SPILLWAY_AUTH_SIGV4_H

#include "base/buffer.h"

struct signing {
    spw_span credentials; /* JSON, as `aws configure export-credentials` prints it */
    const char *region, *service;
    spw_span url;           /* with no query */
    const spw_span *pieces; /* the body */
    size_t piece_count;
    int64_t unix_ms;
};

/* Adds the headers, each as "name: value" and a NUL. */
void sigv4_sign(struct buffer *headers, const struct signing *signing);

#endif
