/* The gateway from the inside. */
#ifndef SPILLWAY_GATEWAY_INSTANCE_H
#define SPILLWAY_GATEWAY_INSTANCE_H

#include "auth/keyring.h"
#include "gateway/gateway.h"
#include "gateway/log/notices.h"
#include "gateway/log/timeline.h"
#include "gateway/state/accounts.h"
#include "gateway/state/cluster.h"
#include "gateway/state/matches.h"
#include "gateway/state/news.h"
#include "gateway/state/rejections.h"
#include "gateway/state/routing.h"
#include "net/client/upstream.h"
#include "net/server/server.h"

struct gateway {
    uv_loop_t *loop;
    struct routing *routing;
    spw_memory *memory;   /* core's, for all routes */
    struct list requests; /* those that have not ended */
    struct journal *journal;
    struct server *server;
    struct upstream *upstream;
    struct budget budget;
    uv_idle_t waker;    /* wakes those who wait for memory or a place */
    uv_timer_t trimmer; /* gives freed memory back to the system */
    int64_t trimmed_ms;
    uint64_t requests_at_check;
    int refs;                                       /* its handles, its server and its requests */
    bool is_unready, draining, is_cutting, closing; /* the stages of its end */
    void (*on_empty)(void *context);
    void *on_empty_context;

    uint64_t seed, latest_id;
    struct rejections rejections;
    struct accounts accounts;
    struct matches matches;
    struct pauses pauses;
    struct newsroom news;
    struct cluster cluster;
    struct history *history;
    struct errands errands;
    struct notices notices;
    struct keyring keyring;
    bool has_queue; /* some request may be waiting at a gate */
    char via[40];
    int64_t started_ms;
    uint64_t request_count, refusal_count, in_flight;
    struct timeline timeline;
};

extern const struct server_handler endpoints;

/* What a connection's `data` points to while it waits for its reply. */
struct responder {
    void (*on_drain)(struct responder *); /* may be NULL */
    void (*on_hangup)(struct responder *);
};

void gateway_release(struct gateway *gateway);
void gateway_wake_soon(struct gateway *gateway);
/* Lifts its benches, and the trips on its routes, and forgets what it has taught. */
void gateway_reset_target(struct gateway *gateway, struct target *target);
/* Seeded at the start, so that no client can make two things collide. */
uint64_t gateway_hash(const struct gateway *gateway, spw_span bytes, uint64_t so_far);
uint64_t gateway_name_request(struct gateway *gateway, char id[REQUEST_ID_SIZE]);
static inline int64_t gateway_now(const struct gateway *gateway) {
    return (int64_t)uv_now(gateway->loop);
}

#endif
