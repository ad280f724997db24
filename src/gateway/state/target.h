/* What the gateway knows of one target, on all routes together. */
#ifndef SPILLWAY_GATEWAY_STATE_TARGET_H
#define SPILLWAY_GATEWAY_STATE_TARGET_H

#include "config/config.h"
#include "dialect/neutral/usage.h"
#include "gateway/state/lessons.h"

#define LATENCY_BOUNDS_MS                                                                          \
    { 100, 250, 500, 1000, 2500, 5000, 10000, 30000, 60000, 120000 }
#define LATENCY_BUCKETS 10

/* How an attempt ended, with the provider's own words. */
struct cause {
    spw_reason reason;
    int status; /* 0 if no reply came */
    char message[SPW_MESSAGE_SIZE];
};

struct target_counts {
    uint64_t attempts[SPW_REASON_COUNT], benches;
    uint64_t unreported; /* answers that came with no usage */
    double cost;
    int in_flight;
    struct usage tokens;
    uint64_t latency_buckets[LATENCY_BUCKETS], latency_count; /* of the time to the first token */
    int64_t latency_sum_ms, recent_latency_ms;
};

struct target {
    spw_target core;
    int refs;
    uint64_t identity;
    const char *label;
    bool is_briefed;                     /* it has had the news that came before it was made */
    uint64_t versions[1 + SPW_MAX_KEYS]; /* of the news of its health, and then of each key's */
    int64_t answered_ms, failed_ms;      /* the latest of each; 0 for never */
    /* Counting tokens and embedding each have a target of their own, once they are used, so that
     * they never touch the health that conversations rely on. Only this one has counts. */
    struct target *asides[PURPOSES];
    struct target_counts counts;
    int64_t
        usual_ms[2]; /* a moving average of the time to a whole answer, and to a stream's start */
    struct cause latest_failure;
    int64_t lacks_count_until_ms; /* it was found not to count tokens */
    struct lessons lessons;
    struct cause causes[]; /* behind core's health, then behind each key's */
};

/* A hash of all that a target's health depends on. */
uint64_t target_identity(const struct link *link);
/* With no references yet. NULL if there is no memory. */
struct target *target_new(const struct link *link);
/* The one whose health serves this purpose. NULL if there is no memory. */
struct target *target_for(struct target *target, const struct link *link, enum purpose purpose);
/* The one to show: an aside, for a target that is used for nothing but embeddings. */
struct target *target_shown(struct target *target);
/* Lifts its benches, and forgets its repairs and whom it let down. */
void target_reset(struct target *target, spw_memory *memory);
void target_release(struct target *target);

/* The health that a failure with this key counts against. */
const spw_health *target_blamed_health(const struct target *target, spw_reason reason, int key);
/* `health` is the target's own, or that of one of its keys. */
struct cause *target_cause(struct target *target, const spw_health *health);

#endif
