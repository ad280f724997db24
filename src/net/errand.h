/* A command, a small HTTP request or the reading of a file, which runs beside the loop, with a time
 * limit. */
#ifndef SPILLWAY_NET_ERRAND_H
#define SPILLWAY_NET_ERRAND_H

#include "base/list.h"
#include "net/client/upstream.h"

#include <uv.h>

struct errand_result {
    const char *problem; /* NULL if the command ended with 0, or the reply was a success */
    spw_span output;     /* its standard output, the reply's body, or the file */
    spw_span complaint;  /* its standard error */
    bool may_pass;       /* the problem is a timeout, the network's or the server's own */
};

struct errand_spec {
    const char *const *argv;        /* a command, which runs with no shell; or else NULL, and */
    const char *url, *content_type; /* a POST */
    spw_span input;                 /* copied */
    int64_t timeout_ms;
    /* Runs once, and never from within errand_start. */
    void (*on_done)(void *context, const struct errand_result *result);
    void *context;
    const char *path; /* a file to read, in place of the first two; copied */
};

struct errands {
    uv_loop_t *loop;
    struct upstream *upstream;
    struct list running;
};

void errands_init(struct errands *errands, uv_loop_t *loop, struct upstream *upstream);
/* False, with nothing started, if there is no memory. */
bool errand_start(struct errands *errands, const struct errand_spec *spec);
/* Ends them all now, each with a problem. */
void errands_cancel(struct errands *errands);

#endif
