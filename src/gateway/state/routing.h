/* A config together with the state that goes with it. A request holds the routing that it began
 * on, and a reload passes on the state of every target and route that stays. */
#ifndef SPILLWAY_GATEWAY_STATE_ROUTING_H
#define SPILLWAY_GATEWAY_STATE_ROUTING_H

#include "gateway/state/target.h"

enum outcome {
    OUTCOME_OK,
    OUTCOME_FAILED,
    OUTCOME_REJECTED,
    OUTCOME_TRIPPED,
    OUTCOME_CANCELLED,
    OUTCOME_COUNT
};

static inline const char *outcome_name(enum outcome outcome) {
    static const char *const names[] = {[OUTCOME_OK] = "ok",
                                        [OUTCOME_FAILED] = "failed",
                                        [OUTCOME_REJECTED] = "rejected",
                                        [OUTCOME_TRIPPED] = "tripped",
                                        [OUTCOME_CANCELLED] = "cancelled"};
    return names[outcome];
}

/* What has happened on a route. It outlasts reloads. */
struct route_record {
    int refs;
    uint64_t requests[OUTCOME_COUNT], activations, waits, trips;
    struct {
        uint64_t client, session;
        int64_t until_ms;
    } logged_trip;
    spw_memory *memory;
    max_align_t memory_storage[];
};

struct route {
    const struct route_config *config;
    uint64_t serial; /* its routing's */
    spw_route core;
    spw_link links[SPW_MAX_TARGETS];
    struct target *targets[SPW_MAX_TARGETS];
    struct route_record *record;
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

#endif
