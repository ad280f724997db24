/* What a request that has nowhere to go is told: whose rejection, or else when to come back. */
#include "core/policy/turn.h"

#define LEAST_ROUND_MS 100 /* with no throttle, a held turn must still not spin */

static bool is_out_for_good(const spw_health *health, int64_t now_ms) {
    return !spw_health_admits(health, now_ms) && spw_reason_is_lasting(health->reason);
}

/* Whether the link may serve this request without a person's help. */
static bool can_mend(const spw_turn *turn, int link, int64_t now_ms) {
    const spw_visit *visit = &turn->walk->visits[link];
    const spw_target *target = target_of(turn, link);
    if (is_out_of_play(visit) || has_rejected(visit)) return false;
    if (visit->standing == SPW_TRIED && !spw_reason_is_lasting(visit->reason)) return true;
    if (is_out_for_good(&target->health, now_ms)) return false;
    for (int key = 0; key < target->key_count; key++)
        if (!(visit->keys_refused >> key & 1) && !is_out_for_good(&target->keys[key], now_ms))
            return true;
    return false;
}

/* How long until the rejection of the route's first target is the client's, whatever the others
 * do. On its own the agent would have had it at once, and might have mended its request. */
static int64_t until_relayed_ms(const spw_turn *turn, int64_t now_ms) {
    const spw_visit *first = &turn->walk->visits[0];
    if (!has_rejected(first) || first->rejection < 0) return INT64_MAX;
    const spw_rejection *rejection = &target_of(turn, 0)->rejections[first->rejection];
    return ms_until(ms_add(rejection->until_ms, -limits_of(turn)->window_ms / 2), now_ms);
}

/* The link whose rejection the client gets, or -1. */
static int link_to_relay(const spw_turn *turn, bool any_can_mend, int64_t now_ms) {
    const spw_walk *walk = turn->walk;
    if (is_stopped(walk))
        return walk->refused_link >= 0 ? walk->refused_link : walk->overflowed_link;
    int first = -1;
    bool any_untried = false;
    for (int link = 0; link < walk->route.link_count; link++)
        any_untried |= walk->visits[link].standing == SPW_UNVISITED;
    for (int link = 0; link < walk->route.link_count && !any_untried; link++) {
        const spw_visit *visit = &walk->visits[link];
        if (!has_rejected(visit)) continue;
        if (visit->reason == SPW_REASON_CONTEXT_OVERFLOW ||
            visit->reason == SPW_REASON_CONTENT_POLICY)
            return link;
        if (first < 0) first = link;
    }
    return !any_can_mend || until_relayed_ms(turn, now_ms) == 0 ? first : -1;
}

/* How long until a resend could reach the link. */
static int64_t until_reached_ms(const spw_turn *turn, int link, int64_t now_ms) {
    const spw_health *obstacle = spw_target_obstacle(target_of(turn, link), now_ms);
    int64_t throttle_ms = limits_of(turn)->throttle_ms;
    if (has_rejected(&turn->walk->visits[link])) return limits_of(turn)->window_ms;
    if (!obstacle) {
        int64_t rate_ms = INT64_MAX;
        for (int key = 0; key < target_of(turn, link)->key_count; key++)
            rate_ms = ms_min(rate_ms, spw_gate_until_rate_ms(turn->gates[link], key, now_ms));
        return ms_max(throttle_ms, rate_ms);
    }
    int64_t benched_ms = ms_until(obstacle->until_ms, now_ms);
    if (obstacle->stated || spw_reason_is_lasting(obstacle->reason)) return benched_ms;
    /* A last resort may come sooner. */
    return ms_min(benched_ms,
                  ms_max(throttle_ms, spw_guard_peek(&turn->walk->guard, now_ms).wait_ms));
}

/* The others have had their chance once a resend fails, and an SDK has one retry left. On its own
 * it would spend that after the first target's stated wait. */
static int64_t first_stated_ms(const spw_turn *turn, int64_t now_ms) {
    const spw_health *obstacle = spw_target_obstacle(target_of(turn, 0), now_ms);
    if (!turn->is_resend || !obstacle || !obstacle->stated || !can_mend(turn, 0, now_ms)) return 0;
    int64_t left_ms = ms_until(obstacle->until_ms, now_ms);
    return left_ms <= limits_of(turn)->window_ms ? left_ms : 0;
}

/* Agents obey this in place of their own backoff, and have few retries. So where nobody has said
 * how long the outage will last, it is as long again as it has lasted. */
static int64_t retry_after_ms(const spw_turn *turn, int64_t now_ms) {
    const spw_walk *walk = turn->walk;
    int64_t soonest_ms = INT64_MAX, seen_ms = turn->failing_since_ms; /* its latest sign */
    for (int link = 0; link < walk->route.link_count; link++) {
        if (is_out_of_play(&walk->visits[link])) continue;
        const spw_target *target = target_of(turn, link);
        const spw_health *obstacle = spw_target_obstacle(target, now_ms);
        bool is_fresh = target->failed_ms < turn->failing_since_ms || !turn->memory;
        if (walk->visits[link].standing == SPW_UNVISITED && !obstacle && is_fresh) return 0;
        soonest_ms = ms_min(soonest_ms, until_reached_ms(turn, link, now_ms));
        if (can_mend(turn, link, now_ms) && !(obstacle && obstacle->stated))
            seen_ms = ms_max(seen_ms, target->failed_ms);
    }
    int64_t lasted_ms = turn->memory ? ms_until(seen_ms, turn->failing_since_ms) : 0;
    /* In whole seconds from when a paced reply leaves, so that rounding does not add one. */
    int64_t hold_ms = turn->is_resend
                          ? ms_until(ms_add(walk->arrived_ms, limits_of(turn)->throttle_ms), now_ms)
                          : 0;
    int64_t backoff_ms = ms_until(ms_add(seen_ms, lasted_ms), now_ms);
    backoff_ms -= ms_until(backoff_ms, hold_ms) % 1000;
    backoff_ms = ms_max(backoff_ms, first_stated_ms(turn, now_ms));
    return ms_min(ms_max(soonest_ms, backoff_ms), until_relayed_ms(turn, now_ms));
}

spw_move spw_turn_give_up(spw_turn *turn, spw_verdict verdict, int64_t now_ms) {
    const spw_walk *walk = turn->walk;
    bool any_in_play = false, any_can_mend = false;
    for (int link = 0; link < walk->route.link_count; link++) {
        any_in_play |= !is_out_of_play(&walk->visits[link]);
        any_can_mend |= can_mend(turn, link, now_ms);
    }
    spw_move move = {.kind = SPW_MOVE_FAIL,
                     .cause =
                         verdict.kind == SPW_TRIPPED ? SPW_BREAKER_TRIPPED : SPW_CHAIN_EXHAUSTED,
                     .link = link_to_relay(turn, any_can_mend, now_ms),
                     .wait_ms = retry_after_ms(turn, now_ms),
                     .verdict = verdict};
    if (move.link >= 0) move.cause = SPW_REJECTED;
    if (!any_in_play) move.cause = SPW_NOTHING_FITS;
    turn->can_mend = any_can_mend && move.link < 0;
    turn->retry_at_ms = ms_add(now_ms, move.wait_ms);
    return move;
}

int64_t spw_turn_until_due(const spw_turn *turn, int64_t now_ms) {
    const spw_walk *walk = turn->walk;
    int64_t soonest_ms = ms_until(turn->retry_at_ms, now_ms);
    for (int link = 0; link < walk->route.link_count; link++) {
        if (is_out_of_play(&walk->visits[link]) || has_rejected(&walk->visits[link])) continue;
        const spw_health *obstacle = spw_target_obstacle(target_of(turn, link), now_ms);
        soonest_ms = ms_min(soonest_ms, obstacle ? ms_until(obstacle->until_ms, now_ms) : 0);
    }
    int64_t gap_ms = ms_max(limits_of(turn)->throttle_ms, LEAST_ROUND_MS);
    return ms_max(soonest_ms,
                  ms_until(ms_add(ms_max(turn->round_ms, turn->sent_ms), gap_ms), now_ms));
}
