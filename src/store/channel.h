/* One channel of Valkey or Redis. Nothing is stored there, and nothing waits for it: a message that
 * cannot leave at once is dropped with the connection, which is then made again. */
#ifndef SPILLWAY_STORE_CHANNEL_H
#define SPILLWAY_STORE_CHANNEL_H

#include "core/span.h"

#include <uv.h>

struct channel_address {
    const char *host, *port;
    const char *user, *password; /* either may be NULL */
};

struct channel_options {
    struct channel_address address;
    const char *name;
    int64_t
        silence_ms; /* with no message for this long, not even one's own, the store is given up */
    /* `message` is absent for one that is too large, or no text. */
    void (*on_message)(void *context, spw_span message);
    /* NULL once it has been joined. */
    void (*on_change)(void *context, const char *problem);
    void *context;
};

struct channel;

/* It copies the options, and calls nothing back before it returns. NULL if there is no memory. */
struct channel *channel_open(uv_loop_t *loop, const struct channel_options *options);
void channel_publish(struct channel *channel, spw_span message);
/* It frees itself as the loop runs on. */
void channel_close(struct channel *channel);

#endif
