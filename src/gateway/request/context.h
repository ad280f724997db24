/* What is fixed for the life of a request. Its parts may all read it. */
#ifndef SPILLWAY_GATEWAY_REQUEST_CONTEXT_H
#define SPILLWAY_GATEWAY_REQUEST_CONTEXT_H

#include "gateway/access.h"
#include "gateway/request/chain.h"

#define NO_ROOM "the gateway is at its memory limit (limits.memory); try again shortly"
#define NO_MEMORY "the gateway is out of memory"
#define SHUTTING_DOWN "the gateway is shutting down; try again shortly"

struct context {
    struct gateway *gateway;
    const struct config *config; /* the one that it began on */
    const struct route *route;
    struct chain chain;
    const struct http_request *http; /* until the reply ends */
    struct identity who;
    const struct dialect *dialect; /* the client's */
    enum purpose purpose;
    bool stream;
    char id[REQUEST_ID_SIZE];
};

static inline const struct link *context_link(const struct context *context, int link) {
    return context->chain.stages[link].link;
}
static inline struct target *context_target(const struct context *context, int link) {
    return context->chain.stages[link].target;
}
static inline uint64_t context_caller(const struct context *context) {
    return context->who.client ^ context->who.session;
}
static inline int64_t context_now(const struct context *context) {
    return gateway_now(context->gateway);
}

#endif
