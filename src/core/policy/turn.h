/* The one engine of the policy, and what its files share:
 *   turn.c   beginning and options        choose.c   the next move
 *   report.c what attempts and clients do  give_up.c  what a request that has nowhere to go is told
 *   walk.c   the released calls            callers.c  whose guard a turn starts from */
#ifndef SPILLWAY_CORE_POLICY_TURN_H
#define SPILLWAY_CORE_POLICY_TURN_H

#include "core/millis.h"
#include "core/policy/memory.h"
#include "core/policy/policy.h"

/* A bare walk is a turn that has nothing but `walk`, so a rule is off where its field is 0.
 * A round is one pass over the route. Only a turn that waits out an outage has more than one. */
struct spw_turn {
    spw_walk *walk;
    spw_memory *memory;
    int64_t wait_out_ms, fail_over_on, patience_ms, usual_ms;

    int64_t paced_ms;         /* how long after its arrival it may start */
    int64_t round_ms;         /* when this round started */
    int round_trail;          /* its first step in the trail */
    int64_t failing_since_ms; /* when its caller met this outage */
    bool is_resend;           /* its caller has had an error in this outage */
    bool is_held;             /* between two rounds */
    bool has_failed;          /* an attempt has, or the request */

    int64_t sent_ms, silence_limit_ms; /* of the latest attempt */
    bool has_content;
    uint64_t repairs[SPW_MAX_REPAIRS]; /* made since the latest report */
    int repair_count;
    bool is_in_doubt, had_doubt; /* the coming report is; some report was */

    int64_t retry_at_ms; /* as the latest FAIL said */
    bool can_mend;       /* its failure may pass with time */
};

/* Fills `*turn->walk`. Nonzero as for spw_walk_begin. */
int spw_turn_start(spw_turn *turn, const spw_route *route, const spw_request *request,
                   int64_t now_ms);
void spw_turn_start_round(spw_turn *turn, int64_t now_ms);
void spw_turn_add_step(spw_turn *turn, int link, bool skipped, spw_reason reason);
/* A link's first skip in a round is a step of the trail. */
void spw_turn_skip(spw_turn *turn, int link, spw_standing standing, spw_reason reason);
uint64_t spw_turn_fingerprint(spw_turn *turn);
/* Some rejections stop the turn, or narrow it. */
void spw_turn_note_rejection(spw_turn *turn, int link, spw_reason reason);

/* FAIL, or the WAIT of a turn that is held. `verdict` is the guard's, if that is what refused. */
spw_move spw_turn_give_up(spw_turn *turn, spw_verdict verdict, int64_t now_ms);
/* For a turn that is held: how long until its next round. 0 if that is now. */
int64_t spw_turn_until_due(const spw_turn *turn, int64_t now_ms);

/* Add the caller's remembered activations to the turn's guard. */
void spw_callers_lend(spw_turn *turn, int64_t now_ms);
/* Join this round's activations to its caller's. */
void spw_callers_charge(spw_turn *turn, int64_t now_ms);
/* Note a failed request. True if its client had another within the window. */
bool spw_callers_note_failure(const spw_turn *turn, int64_t now_ms);

static inline spw_target *target_of(const spw_turn *turn, int link) {
    return turn->walk->route.links[link].target;
}
static inline const spw_guard_config *limits_of(const spw_turn *turn) {
    return &turn->walk->guard.config;
}

static inline bool has_rejected(const spw_visit *visit) {
    return (visit->standing == SPW_TRIED || visit->standing == SPW_SKIPPED_REJECTED) &&
           spw_reason_fault(visit->reason) == SPW_FAULT_REQUEST;
}
static inline bool is_out_of_play(const spw_visit *visit) {
    return visit->standing == SPW_SKIPPED_UNFIT || visit->standing == SPW_SKIPPED_REPEAT;
}
static inline bool is_stopped(const spw_walk *walk) {
    return walk->overflowed_link >= 0 || walk->refused_link >= 0;
}

static inline spw_topic of_client(const spw_turn *turn, spw_note_kind kind, uint64_t what) {
    return (spw_topic){kind, turn->walk->request.client, what, NULL};
}
/* `target` may be NULL. */
static inline spw_topic of_caller(const spw_turn *turn, spw_note_kind kind,
                                  const spw_target *target) {
    return (spw_topic){kind, turn->walk->request.client, turn->walk->request.session, target};
}
static inline spw_topic of_target(spw_note_kind kind, const spw_target *target) {
    return (spw_topic){kind, 0, 0, target};
}

#endif
