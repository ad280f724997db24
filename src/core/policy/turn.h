/* The one engine of the policy, and what its files share:
 *   turn.c   beginning and options        choose.c   the next move
 *   report.c what attempts and clients do  give_up.c  what a request that has nowhere to go is told
 *   walk.c   the released calls            callers.c  whose guard a turn starts from
 *   gate.c   limits, and the queue */
#ifndef SPILLWAY_CORE_POLICY_TURN_H
#define SPILLWAY_CORE_POLICY_TURN_H

#include "core/millis.h"
#include "core/policy/memory.h"
#include "core/policy/policy.h"
#include "spillway/gate.h"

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

    spw_gate *gates[SPW_CLIENT_GATE + 1];
    uint64_t conversation, serial;
    uint64_t awaited;  /* while it is queued, a bit for each gate that it waits at */
    spw_turn *next;    /* in the queue */
    int64_t queued_ms; /* when it first was since its latest attempt, if it `has_queued` */
    bool has_queued, has_entered; /* the latter, at its client's gate */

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

/* A gate may be NULL, and then has no limits. */
bool spw_gate_has_room(spw_gate *gate, int key, int64_t now_ms);
int64_t spw_gate_until_rate_ms(spw_gate *gate, int key, int64_t now_ms);
int64_t spw_gate_queue_ms(const spw_gate *gate);
bool spw_gate_spreads(const spw_gate *gate);
void spw_gate_enter(spw_gate *gate, int key, int64_t now_ms);
/* One more call from a place that is held. */
void spw_gate_count(spw_gate *gate, int key, int64_t now_ms);
void spw_gate_leave(spw_gate *gate, int key);
/* The lowest is the conversation's own key. */
uint64_t spw_key_rank(const spw_turn *turn, int link, int key);
/* Whether no earlier turn in the queue could use the link's gate. */
bool spw_turn_is_first(const spw_turn *turn, int link, int64_t now_ms);
/* Whether that is so, and a key that takes requests has room. */
bool spw_turn_has_place(const spw_turn *turn, int link, int64_t now_ms);
/* Joins the queue for these gates, or with none leaves it. */
void spw_turn_queue(spw_turn *turn, uint64_t links);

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
