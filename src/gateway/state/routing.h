/* A config together with the state that goes with it. A request holds the routing that it began
 * on, and a reload passes on the state of every target and route that stays. */
#ifndef SPILLWAY_GATEWAY_STATE_ROUTING_H
#define SPILLWAY_GATEWAY_STATE_ROUTING_H

#include "config/config.h"
#include "dialect/neutral/usage.h"

#define LATENCY_BOUNDS_MS                                                                          \
    { 100, 250, 500, 1000, 2500, 5000, 10000, 30000, 60000, 120000 }
#define LATENCY_BUCKETS 10
#define REFUSED_SEALS 64

/* How an attempt ended, with the provider's own words. */
struct cause {
    spw_reason reason;
    int status; /* 0 if no reply came */
    char message[SPW_MESSAGE_SIZE];
};

/* A provider's answer to a request that was at fault. */
struct rejection {
    uint64_t fingerprint;
    struct cause cause;
    enum endpoint endpoint; /* where it came from */
    struct buffer body;     /* empty if it was too large to keep */
};

struct target_counts {
    uint64_t attempts[SPW_REASON_COUNT], benches;
    struct usage tokens;
    uint64_t latency_buckets[LATENCY_BUCKETS], latency_count; /* of the time to the first token */
    int64_t latency_sum_ms, recent_latency_ms;
};

struct target {
    spw_target core;
    int refs;
    uint64_t identity;
    struct target_counts counts;
    struct cause latest_failure;
    struct rejection *rejections[SPW_MAX_REJECTIONS]; /* slot for slot with core's */
    int64_t lacks_count_until_ms;                     /* it was found not to count tokens */
    uint64_t refused_seals[REFUSED_SEALS], refused_seal_count; /* a ring of hashes: see seals.h */
    struct cause causes[]; /* behind core's health, then behind each key's */
};

#define OUTCOME_NAMES                                                                              \
    { "ok", "failed", "rejected", "tripped", "cancelled" }
enum outcome {
    OUTCOME_OK,
    OUTCOME_FAILED,
    OUTCOME_REJECTED,
    OUTCOME_TRIPPED,
    OUTCOME_CANCELLED,
    OUTCOME_COUNT
};

struct route_state {
    int refs;
    uint64_t requests[OUTCOME_COUNT], activations, waits, trips;
    struct {
        uint64_t client, session;
        int64_t until_ms;
    } logged_trip;
    spw_callers callers;
};

struct route {
    const struct route_config *config;
    spw_route core;
    spw_link links[SPW_MAX_TARGETS];
    struct target *targets[SPW_MAX_TARGETS];
    struct route_state *state;
};

struct named_target {
    const struct link *link; /* the first that names it */
    struct target *target;
};

struct routing {
    int refs;
    uint64_t serial; /* the reloads before it */
    struct config *config;
    struct route *routes;
    struct named_target *targets; /* each once */
    size_t target_count;
};

/* Takes `config`. `previous` may be NULL. Returns NULL if there is no memory. */
struct routing *routing_new(struct config *config, const struct routing *previous);
void routing_release(struct routing *routing);
/* The route of this name in any letter case, else "*", else NULL. */
struct route *routing_route(const struct routing *routing, spw_span name);

/* `health` is the target's own, or that of one of its keys. */
static inline struct cause *target_cause(struct target *target, const spw_health *health) {
    return &target->causes[health == &target->core.health ? 0 : 1 + (health - target->core.keys)];
}

#endif
