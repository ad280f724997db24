/* What the walk needs from the guard, health and the table of callers. Not public. */
#ifndef SPILLWAY_CORE_POLICY_POLICY_H
#define SPILLWAY_CORE_POLICY_POLICY_H

#include <spillway/turn.h>

#define SPW_GUARD_DEFAULTS                                                                         \
    { .throttle_ms = 2000, .window_ms = 60000, .limit = 5 }

struct spw_memory {
    spw_callers callers;
};

/* The engine works on turns alone. A bare walk is a turn that has nothing but `walk`. */
struct spw_turn {
    spw_walk *walk;
};

/* Fills `*turn->walk`. Nonzero as for spw_walk_begin. */
int spw_turn_start(spw_turn *turn, const spw_route *route, const spw_request *request,
                   int64_t now_ms);

spw_verdict spw_guard_peek(const spw_guard *guard, int64_t now_ms);
/* Takes activations in any order, because requests end in any order. */
void spw_guard_record(spw_guard *guard, int64_t at_ms);

bool spw_health_admits(const spw_health *health, int64_t now_ms);
/* The earliest time for a last resort. */
int64_t spw_health_early_try_at(const spw_health *health, int64_t throttle_ms, int64_t now_ms);
/* Every ticket is handed back once: to release, succeed or fail. */
spw_ticket spw_health_admit(spw_health *health, int64_t now_ms);
void spw_health_release(spw_health *health, spw_ticket ticket);
/* These two return true if they end a bench. */
bool spw_health_content(spw_health *health, spw_ticket *ticket);
bool spw_health_succeed(spw_health *health, spw_ticket ticket);
/* The other side answered, though not with success: a row of failures is broken. */
void spw_health_excuse(spw_health *health, spw_ticket ticket);
/* Returns the length of the bench that this failure begins, or 0. */
int64_t spw_health_fail(spw_health *health, spw_ticket ticket, const spw_policy *policy,
                        spw_reason reason, int64_t stated_ms, int64_t now_ms);

/* The first key that takes requests and is not in the `excluded` bit set, or -1. */
int spw_target_open_key(const spw_target *target, uint32_t excluded, int64_t now_ms);
/* Both return a slot of `rejections`; find returns -1 if there is none. */
int spw_rejection_find(spw_target *target, uint64_t fingerprint, int64_t now_ms);
int spw_rejection_add(spw_target *target, uint64_t fingerprint, spw_reason reason,
                      int64_t window_ms, int64_t now_ms);

/* Add the caller's remembered activations to the walk's guard. */
void spw_callers_lend(spw_walk *walk, int64_t now_ms);
/* Join the walk's activations to its caller's. */
void spw_callers_charge(const spw_walk *walk, int64_t now_ms);
/* Note a failed request. True if its client had another within the window. */
bool spw_callers_note_failure(const spw_walk *walk, int64_t now_ms);

#endif
