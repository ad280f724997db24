/* What the results of attempts, and the ends of requests, do to health and to memory. */
#include "core/policy/turn.h"

#define TIMES_USUAL 3 /* silence is evidence only this far past a target's usual time */

static int64_t window_end_ms(const spw_turn *turn, int64_t now_ms) {
    return ms_add(now_ms, limits_of(turn)->window_ms);
}

static void note_sign_of_life(spw_turn *turn, spw_target *target) {
    target->failed_ms = SPW_LONG_AGO;
    spw_note_drop(turn->memory, of_caller(turn, SPW_NOTE_GAVE_UP, target));
}

spw_change spw_turn_content(spw_turn *turn, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    spw_change change = {0};
    if (!walk->in_flight) return change;
    spw_target *target = target_of(turn, walk->link);
    turn->has_content = true;
    /* One whose answers break off shows that it has recovered only by finishing one. */
    if (target->health.benched &&
        spw_note_find(turn->memory, of_target(SPW_NOTE_BREAKS, target), now_ms))
        return change;
    note_sign_of_life(turn, target);
    change.recovered = spw_health_content(&target->health, &walk->target_ticket);
    change.recovered |= spw_health_content(&target->keys[walk->key], &walk->key_ticket);
    return change;
}

static void end_attempt(spw_turn *turn) {
    turn->walk->in_flight = false;
    spw_gate_leave(turn->gates[turn->walk->link], turn->walk->key);
}

static void end_turn(spw_turn *turn) {
    turn->walk->ended = true;
    spw_turn_queue(turn, 0);
    if (turn->has_entered) spw_gate_leave(turn->gates[SPW_CLIENT_GATE], 0);
}

static spw_change succeed(spw_turn *turn, spw_target *target) {
    spw_walk *walk = turn->walk;
    spw_change change = {0};
    note_sign_of_life(turn, target);
    spw_note_drop(turn->memory, of_caller(turn, SPW_NOTE_FAILING, NULL));
    spw_note_drop(turn->memory, of_caller(turn, SPW_NOTE_LET_DOWN, target));
    change.recovered = spw_health_succeed(&target->health, walk->target_ticket);
    change.recovered |= spw_health_succeed(&target->keys[walk->key], walk->key_ticket);
    end_turn(turn);
    return change;
}

static int64_t blame_key(spw_turn *turn, spw_target *target, spw_reason reason, int64_t stated_ms,
                         int64_t now_ms) {
    spw_walk *walk = turn->walk;
    spw_health_excuse(&target->health, walk->target_ticket);
    target->failed_ms = now_ms;
    walk->change_key = true;
    if (reason != SPW_REASON_RATE_LIMIT)
        walk->visits[walk->link].keys_refused |= UINT32_C(1) << walk->key;
    return spw_health_fail(&target->keys[walk->key], walk->key_ticket, walk->route.policy, reason,
                           stated_ms, now_ms);
}

static int64_t blame_target(spw_turn *turn, spw_target *target, spw_reason reason,
                            int64_t stated_ms, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    const spw_policy *policy = walk->route.policy;
    spw_health_release(&target->keys[walk->key], walk->key_ticket);
    target->failed_ms = now_ms;
    if (reason == SPW_REASON_MODEL_NOT_FOUND) walk->visits[walk->link].keys_refused = UINT32_MAX;
    if (reason == SPW_REASON_TIMEOUT || turn->has_content)
        spw_note_put(turn->memory, of_caller(turn, SPW_NOTE_LET_DOWN, target),
                     window_end_ms(turn, now_ms), 0);
    /* A caller's impatience counts once, so that no one conversation can bench a slow target. */
    if (reason == SPW_REASON_TIMEOUT && !stated_ms &&
        spw_note_find(turn->memory, of_caller(turn, SPW_NOTE_GAVE_UP, target), now_ms)) {
        spw_health_release(&target->health, walk->target_ticket);
        return 0;
    }
    int64_t benched_ms =
        spw_health_fail(&target->health, walk->target_ticket, policy, reason, stated_ms, now_ms);
    if (benched_ms && turn->has_content)
        spw_note_put(turn->memory, of_target(SPW_NOTE_BREAKS, target),
                     window_end_ms(turn, target->health.until_ms), 0);
    else if (benched_ms)
        spw_note_drop(turn->memory, of_target(SPW_NOTE_BREAKS, target));
    return benched_ms;
}

static void blame_request(spw_turn *turn, spw_target *target, spw_reason reason, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    spw_health_excuse(&target->health, walk->target_ticket);
    spw_health_release(&target->keys[walk->key], walk->key_ticket);
    target->failed_ms = SPW_LONG_AGO;
    turn->had_doubt |= turn->is_in_doubt;
    if (turn->is_in_doubt) return;
    if (walk->request.fingerprint)
        walk->visits[walk->link].rejection = spw_rejection_add(
            target, spw_turn_fingerprint(turn), reason, limits_of(turn)->window_ms, now_ms);
    spw_note_put(turn->memory, of_caller(turn, SPW_NOTE_REJECTED, target),
                 window_end_ms(turn, now_ms), 0);
    spw_turn_note_rejection(turn, walk->link, reason);
}

static spw_topic of_repair(const spw_turn *turn, uint64_t repair) {
    spw_topic topic = of_caller(turn, SPW_NOTE_IN_VAIN, target_of(turn, turn->walk->link));
    topic.what ^= repair;
    return topic;
}

bool spw_turn_repair(spw_turn *turn, spw_reason reason, uint64_t repair, int64_t now_ms) {
    if (!turn->walk->in_flight || turn->has_content || turn->repair_count == SPW_MAX_REPAIRS ||
        spw_note_find(turn->memory, of_repair(turn, repair), now_ms))
        return false;
    spw_gate *gate = turn->gates[turn->walk->link];
    if (spw_gate_until_rate_ms(gate, turn->walk->key, now_ms)) return false;
    spw_gate_count(gate, turn->walk->key, now_ms);
    turn->repairs[turn->repair_count++] = repair;
    turn->sent_ms = now_ms;
    spw_turn_add_step(turn, turn->walk->link, false, reason);
    return true;
}

/* An outage says nothing of a repair, but the same kind of refusal does. */
static void end_repairs(spw_turn *turn, spw_reason reason, int64_t now_ms) {
    bool were_in_vain =
        spw_reason_fault(reason) == SPW_FAULT_REQUEST || spw_reason_is_lasting(reason);
    for (int i = 0; were_in_vain && i < turn->repair_count; i++)
        spw_note_put(turn->memory, of_repair(turn, turn->repairs[i]), window_end_ms(turn, now_ms),
                     0);
    turn->repair_count = 0;
}

spw_change spw_turn_report(spw_turn *turn, spw_reason reason, int64_t stated_ms, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    spw_change change = {0};
    if (!walk->in_flight) return change;
    if ((unsigned)reason >= SPW_REASON_COUNT) reason = SPW_REASON_BAD_RESPONSE;
    spw_target *target = target_of(turn, walk->link);
    end_attempt(turn);
    walk->visits[walk->link].reason = reason;
    spw_turn_add_step(turn, walk->link, false, reason);
    end_repairs(turn, reason, now_ms);

    switch (spw_reason_fault(reason)) {
    case SPW_FAULT_NONE: return succeed(turn, target);
    case SPW_FAULT_KEY:
        change.benched_ms = blame_key(turn, target, reason, stated_ms, now_ms);
        break;
    case SPW_FAULT_TARGET:
        change.benched_ms = blame_target(turn, target, reason, stated_ms, now_ms);
        break;
    case SPW_FAULT_REQUEST: blame_request(turn, target, reason, now_ms); break;
    }
    turn->can_mend = spw_reason_fault(reason) == SPW_FAULT_TARGET; /* should the request end here */
    turn->has_failed = true;
    turn->has_content = turn->is_in_doubt = false;
    return change;
}

static void void_attempt(spw_turn *turn) {
    spw_walk *walk = turn->walk;
    if (!walk->in_flight) return;
    spw_target *target = target_of(turn, walk->link);
    spw_health_release(&target->health, walk->target_ticket);
    spw_health_release(&target->keys[walk->key], walk->key_ticket);
    end_attempt(turn);
    turn->repair_count = 0;
}

void spw_turn_decline(spw_turn *turn) {
    if (!turn->walk->in_flight) return;
    void_attempt(turn);
    turn->walk->attempts--;
    spw_turn_skip(turn, turn->walk->link, SPW_SKIPPED_UNFIT, SPW_REASON_BAD_REQUEST);
}

void spw_turn_cancel(spw_turn *turn, int64_t now_ms) {
    if (turn->walk->ended) return;
    void_attempt(turn);
    if (turn->has_content)
        spw_note_drop(turn->memory, of_caller(turn, SPW_NOTE_FAILING, NULL));
    else
        spw_callers_charge(turn, now_ms);
    end_turn(turn);
}

/* It lasts until the resend of a client that does as it is told, or backs off by itself. */
static void note_outage(spw_turn *turn, int64_t now_ms) {
    if (!turn->can_mend) return;
    int64_t told_ms =
        ms_max(ms_until(turn->retry_at_ms, now_ms), ms_until(now_ms, turn->failing_since_ms));
    int64_t slack_ms = ms_add(turn->walk->route.policy->max_wait_ms, limits_of(turn)->throttle_ms);
    int64_t until_ms =
        ms_add(now_ms, ms_add(ms_min(told_ms, limits_of(turn)->window_ms), slack_ms));
    spw_note_put(turn->memory, of_caller(turn, SPW_NOTE_FAILING, NULL), until_ms,
                 turn->failing_since_ms);
}

int64_t spw_turn_fail(spw_turn *turn, int64_t now_ms) {
    const spw_walk *walk = turn->walk;
    if (walk->ended) return 0;
    turn->has_failed = true;
    turn->has_content = false;
    spw_turn_cancel(turn, now_ms);
    note_outage(turn, now_ms);
    if (!spw_callers_note_failure(turn, now_ms)) return 0;
    return ms_until(ms_add(walk->arrived_ms, limits_of(turn)->throttle_ms), now_ms);
}

static bool is_silent(const spw_turn *turn, int64_t now_ms) {
    int64_t waited_ms = ms_until(now_ms, turn->sent_ms);
    return turn->walk->in_flight && !turn->has_content && turn->patience_ms > 0 &&
           waited_ms >= turn->patience_ms && waited_ms / TIMES_USUAL >= turn->usual_ms;
}

/* Whether the client has left these same bytes unanswered before. */
static bool note_abandoned(spw_turn *turn, int64_t now_ms) {
    if (!turn->walk->request.fingerprint) return false;
    spw_topic topic = of_client(turn, SPW_NOTE_ABANDONED, spw_turn_fingerprint(turn));
    bool again = spw_note_find(turn->memory, topic, now_ms) != NULL;
    spw_note_put(turn->memory, topic, window_end_ms(turn, now_ms), 0);
    return again;
}

bool spw_turn_hang_up(spw_turn *turn, spw_change *change, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    bool was_silent = is_silent(turn, now_ms);
    *change = (spw_change){0};
    if (was_silent) {
        *change = spw_turn_report(turn, SPW_REASON_TIMEOUT, 0, now_ms);
        spw_note_put(turn->memory, of_caller(turn, SPW_NOTE_GAVE_UP, target_of(turn, walk->link)),
                     ms_add(now_ms, walk->route.policy->max_stated_ms),
                     ms_until(now_ms, turn->sent_ms));
    }
    /* One that never started must not put the next off further, or a looping client would keep
     * its neighbours waiting for ever. */
    bool is_unanswered = walk->attempts && !turn->has_content && (!walk->ended || turn->has_failed);
    if (is_unanswered && (turn->has_failed || note_abandoned(turn, now_ms))) {
        spw_topic topic = of_client(turn, SPW_NOTE_PACED, 0);
        int64_t until_ms = ms_add(turn->round_ms, limits_of(turn)->throttle_ms);
        if (until_ms > now_ms && !spw_note_find(turn->memory, topic, until_ms))
            spw_note_put(turn->memory, topic, until_ms, 0);
    }
    spw_turn_cancel(turn, now_ms);
    return was_silent;
}
