#include "core/millis.h"
#include "core/policy/policy.h"

static spw_target *target_of(const spw_walk *walk, int link) {
    return walk->route.links[link].target;
}

int spw_turn_start(spw_turn *turn, const spw_route *route, const spw_request *request,
                   int64_t now_ms) {
    spw_walk *walk = turn->walk;
    *walk = (spw_walk){.route = *route,
                       .request = *request,
                       .arrived_ms = now_ms,
                       .last_resort_by_ms = SPW_LONG_AGO,
                       .overflowed_link = -1,
                       .refused_link = -1};
    if (route->link_count < 1 || route->link_count > SPW_MAX_TARGETS ||
        spw_guard_init(&walk->guard, &route->policy->guard) != 0) {
        walk->ended = true;
        return -1;
    }
    for (int link = 0; link < route->link_count; link++) {
        walk->visits[link].rejection = -1;
        for (int earlier = 0; earlier < link; earlier++)
            if (target_of(walk, earlier) == target_of(walk, link))
                walk->visits[link].standing = SPW_SKIPPED_REPEAT;
    }
    spw_callers_lend(walk, now_ms);
    return 0;
}

/* A full trail keeps its start and its latest step. */
static void add_step(spw_walk *walk, int link, bool skipped, spw_reason reason) {
    if (walk->trail_len == SPW_MAX_TRAIL) walk->trail_len--;
    walk->trail[walk->trail_len++] = (spw_step){(uint8_t)link, skipped, (uint8_t)reason};
}

static void skip(spw_walk *walk, int link, spw_standing standing, spw_reason reason) {
    spw_visit *visit = &walk->visits[link];
    if (visit->standing == SPW_UNVISITED) add_step(walk, link, true, reason);
    visit->standing = standing;
    visit->reason = reason;
}

static uint64_t fingerprint(spw_walk *walk) {
    if (!walk->fingerprinted) walk->fingerprint = walk->request.fingerprint(walk->request.context);
    walk->fingerprinted = true;
    return walk->fingerprint;
}

static void note_rejection(spw_walk *walk, int link, spw_reason reason) {
    if (reason == SPW_REASON_CONTEXT_OVERFLOW) walk->overflowed_link = link;
    if (reason == SPW_REASON_CONTENT_POLICY) walk->refused_link = link;
}

static bool skip_if_rejected(spw_walk *walk, int link, int64_t now_ms) {
    spw_target *target = target_of(walk, link);
    if (!walk->request.fingerprint || now_ms >= target->rejects_until_ms) return false;
    int slot = spw_rejection_find(target, fingerprint(walk), now_ms);
    if (slot < 0) return false;
    walk->visits[link].rejection = slot;
    skip(walk, link, SPW_SKIPPED_REJECTED, target->rejections[slot].reason);
    note_rejection(walk, link, target->rejections[slot].reason);
    return true;
}

static bool has_room(const spw_walk *walk, int link) {
    const spw_link *links = walk->route.links;
    int overflowed = walk->overflowed_link;
    return overflowed < 0 ||
           (link > overflowed && links[link].context_window > links[overflowed].context_window);
}

static spw_fit ask_fit(spw_walk *walk, int link) {
    spw_fit fit = walk->request.fit ? walk->request.fit(walk->request.context, link) : SPW_FITS;
    if (fit == SPW_UNFIT) skip(walk, link, SPW_SKIPPED_UNFIT, SPW_REASON_BAD_REQUEST);
    return fit;
}

static bool rejected(const spw_visit *visit) {
    return (visit->standing == SPW_TRIED || visit->standing == SPW_SKIPPED_REJECTED) &&
           spw_reason_fault(visit->reason) == SPW_FAULT_REQUEST;
}

static bool out_of_play(const spw_visit *visit) {
    return visit->standing == SPW_SKIPPED_UNFIT || visit->standing == SPW_SKIPPED_REPEAT;
}

/* When a link may serve a new request, for the client's Retry-After. */
static int64_t hope_ms(const spw_walk *walk, int link, int64_t now_ms) {
    if (rejected(&walk->visits[link])) return walk->guard.config.window_ms;
    const spw_health *obstacle = spw_target_obstacle(target_of(walk, link), now_ms);
    return obstacle ? ms_until(obstacle->until_ms, now_ms) : walk->guard.config.throttle_ms;
}

static spw_move give_up(const spw_walk *walk, spw_verdict verdict, int64_t now_ms) {
    bool tripped = verdict.kind == SPW_TRIPPED;
    spw_move move = {.kind = SPW_MOVE_FAIL,
                     .cause = tripped ? SPW_BREAKER_TRIPPED : SPW_CHAIN_EXHAUSTED,
                     .link = walk->refused_link >= 0 ? walk->refused_link : walk->overflowed_link,
                     .wait_ms = tripped ? verdict.wait_ms : INT64_MAX,
                     .verdict = verdict};
    int first_in_play = -1;
    bool all_rejected = true;
    for (int link = 0; link < walk->route.link_count; link++) {
        if (out_of_play(&walk->visits[link])) continue;
        if (first_in_play < 0) first_in_play = link;
        all_rejected = all_rejected && rejected(&walk->visits[link]);
        move.wait_ms = ms_min(move.wait_ms, hope_ms(walk, link, now_ms));
    }
    if (move.link < 0 && all_rejected) move.link = first_in_play;
    if (move.link >= 0) move.cause = SPW_REJECTED;
    if (first_in_play < 0) move.cause = SPW_NOTHING_FITS;
    return move;
}

static spw_move exhausted(const spw_walk *walk, int64_t now_ms) {
    return give_up(walk, (spw_verdict){SPW_GO, 0}, now_ms);
}

static spw_move send(spw_walk *walk, int link, int key, spw_move_cause cause, int64_t now_ms) {
    spw_target *target = target_of(walk, link);
    walk->link = link;
    walk->key = key;
    walk->target_ticket = spw_health_admit(&target->health, now_ms);
    walk->key_ticket = spw_health_admit(&target->keys[key], now_ms);
    walk->visits[link].standing = SPW_TRIED;
    walk->visits[link].keys_tried |= UINT32_C(1) << key;
    walk->in_flight = true;
    walk->attempts++;
    if (cause == SPW_LAST_RESORT) walk->last_resort_used = true;
    target->tried_ms = now_ms;
    return (spw_move){.kind = SPW_MOVE_SEND, .cause = cause, .link = link, .key = key};
}

static spw_move activate(spw_walk *walk, int link, int key, spw_move_cause cause, int64_t now_ms) {
    spw_verdict verdict = spw_guard_try(&walk->guard, now_ms);
    if (verdict.kind == SPW_TRIPPED) return give_up(walk, verdict, now_ms);
    if (verdict.kind == SPW_WAIT)
        return (spw_move){SPW_MOVE_WAIT, cause, link, key, verdict.wait_ms, verdict};
    walk->activations_ms[walk->activations++] = now_ms;
    return send(walk, link, key, cause, now_ms);
}

/* The link's key on which a last resort can start soonest, or -1. */
static int last_resort_key(const spw_walk *walk, int link, int64_t now_ms, int64_t *start_ms) {
    const spw_target *target = target_of(walk, link);
    int64_t throttle_ms = walk->guard.config.throttle_ms;
    int64_t floor_ms = ms_max(ms_max(now_ms, ms_add(target->failed_ms, throttle_ms)),
                              spw_health_early_try_at(&target->health, throttle_ms, now_ms));
    int best = -1;
    for (int key = 0; key < target->key_count; key++) {
        if (walk->visits[link].keys_refused >> key & 1) continue;
        const spw_health *health = &target->keys[key];
        int64_t at_ms = ms_max(floor_ms, spw_health_early_try_at(health, throttle_ms, now_ms));
        /* Among equals, keys take turns, so that any one of them can be found topped up. */
        if (best < 0 || at_ms < *start_ms ||
            (at_ms == *start_ms && health->early_try_ms < target->keys[best].early_try_ms)) {
            best = key;
            *start_ms = at_ms;
        }
    }
    return best;
}

/* Picks among the targets that can start in time. One under a long stated wait would otherwise
 * always be the one tried longest ago, and so deny the rest their retry. */
static spw_move pick_last_resort(spw_walk *walk, int64_t now_ms) {
    spw_move pick = {.kind = SPW_MOVE_WAIT, .cause = SPW_LAST_RESORT, .link = -1};
    for (int link = 0; link < walk->route.link_count; link++) {
        if (out_of_play(&walk->visits[link]) || rejected(&walk->visits[link]) ||
            skip_if_rejected(walk, link, now_ms))
            continue;
        int64_t start_ms = 0;
        int key = last_resort_key(walk, link, now_ms, &start_ms);
        if (key < 0 || start_ms > ms_max(walk->last_resort_by_ms, now_ms)) continue;
        if (pick.link < 0 ||
            target_of(walk, link)->tried_ms < target_of(walk, pick.link)->tried_ms) {
            pick.link = link;
            pick.key = key;
            pick.wait_ms = ms_until(start_ms, now_ms);
        }
    }
    return pick;
}

static spw_move last_resort(spw_walk *walk, int64_t now_ms) {
    if (walk->last_resort_by_ms == SPW_LONG_AGO)
        walk->last_resort_by_ms = ms_add(now_ms, walk->route.policy->max_wait_ms);
    for (;;) {
        spw_move pick = pick_last_resort(walk, now_ms);
        if (pick.link < 0 || walk->overflowed_link >= 0 || walk->refused_link >= 0)
            return exhausted(walk, now_ms);
        spw_verdict verdict = spw_guard_peek(&walk->guard, now_ms);
        if (verdict.kind == SPW_TRIPPED) return give_up(walk, verdict, now_ms);
        if (verdict.wait_ms > ms_until(walk->last_resort_by_ms, now_ms))
            return exhausted(walk, now_ms);

        spw_fit fit = ask_fit(walk, pick.link);
        if (fit == SPW_UNFIT) continue;
        if (fit == SPW_FIT_UNKNOWN) return (spw_move){.kind = SPW_MOVE_PAUSE, .link = pick.link};
        if (pick.wait_ms > verdict.wait_ms) return pick;
        return activate(walk, pick.link, pick.key, SPW_LAST_RESORT, now_ms);
    }
}

spw_move spw_turn_next(spw_turn *turn, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    if (walk->ended) return (spw_move){.kind = SPW_MOVE_FAIL, .cause = SPW_CHAIN_EXHAUSTED};
    if (walk->last_resort_used) return exhausted(walk, now_ms);
    if (walk->change_key) {
        walk->change_key = false;
        uint32_t tried = walk->visits[walk->link].keys_tried;
        int key = spw_target_open_key(target_of(walk, walk->link), tried, now_ms);
        if (key >= 0) return send(walk, walk->link, key, SPW_NEXT_KEY, now_ms);
    }
    for (int link = 0; link < walk->route.link_count && walk->refused_link < 0; link++) {
        spw_standing standing = walk->visits[link].standing;
        if (standing != SPW_UNVISITED && standing != SPW_SKIPPED_BENCHED) continue;
        if (!has_room(walk, link)) {
            skip(walk, link, SPW_SKIPPED_SMALL, SPW_REASON_CONTEXT_OVERFLOW);
            continue;
        }
        if (skip_if_rejected(walk, link, now_ms)) continue;
        const spw_health *obstacle = spw_target_obstacle(target_of(walk, link), now_ms);
        if (obstacle) {
            skip(walk, link, SPW_SKIPPED_BENCHED, obstacle->reason);
            continue;
        }
        spw_fit fit = ask_fit(walk, link);
        if (fit == SPW_UNFIT) continue;
        if (fit == SPW_FIT_UNKNOWN) return (spw_move){.kind = SPW_MOVE_PAUSE, .link = link};
        int key = spw_target_open_key(target_of(walk, link), 0, now_ms);
        return walk->attempts == 0 ? send(walk, link, key, SPW_FIRST_ATTEMPT, now_ms)
                                   : activate(walk, link, key, SPW_FALLBACK, now_ms);
    }
    if (walk->overflowed_link >= 0 || walk->refused_link >= 0) return exhausted(walk, now_ms);
    return last_resort(walk, now_ms);
}

spw_change spw_turn_content(spw_turn *turn) {
    spw_walk *walk = turn->walk;
    spw_change change = {0};
    if (!walk->in_flight) return change;
    spw_target *target = target_of(walk, walk->link);
    change.recovered = spw_health_content(&target->health, &walk->target_ticket);
    change.recovered |= spw_health_content(&target->keys[walk->key], &walk->key_ticket);
    return change;
}

spw_change spw_turn_report(spw_turn *turn, spw_reason reason, int64_t stated_ms, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    spw_change change = {0};
    if (!walk->in_flight) return change;
    if ((unsigned)reason >= SPW_REASON_COUNT) reason = SPW_REASON_BAD_RESPONSE;
    const spw_policy *policy = walk->route.policy;
    spw_target *target = target_of(walk, walk->link);
    spw_health *key = &target->keys[walk->key];
    spw_visit *visit = &walk->visits[walk->link];
    walk->in_flight = false;
    visit->reason = reason;
    add_step(walk, walk->link, false, reason);

    switch (spw_reason_fault(reason)) {
    case SPW_FAULT_NONE:
        change.recovered = spw_health_succeed(&target->health, walk->target_ticket);
        change.recovered |= spw_health_succeed(key, walk->key_ticket);
        walk->ended = true;
        break;
    case SPW_FAULT_KEY:
        spw_health_excuse(&target->health, walk->target_ticket);
        change.benched_ms =
            spw_health_fail(key, walk->key_ticket, policy, reason, stated_ms, now_ms);
        target->failed_ms = now_ms;
        walk->change_key = true;
        if (reason != SPW_REASON_RATE_LIMIT) visit->keys_refused |= UINT32_C(1) << walk->key;
        break;
    case SPW_FAULT_TARGET:
        spw_health_release(key, walk->key_ticket);
        change.benched_ms = spw_health_fail(&target->health, walk->target_ticket, policy, reason,
                                            stated_ms, now_ms);
        target->failed_ms = now_ms;
        if (reason == SPW_REASON_MODEL_NOT_FOUND) visit->keys_refused = UINT32_MAX;
        break;
    case SPW_FAULT_REQUEST:
        spw_health_excuse(&target->health, walk->target_ticket);
        spw_health_release(key, walk->key_ticket);
        if (walk->request.fingerprint)
            visit->rejection = spw_rejection_add(target, fingerprint(walk), reason,
                                                 policy->guard.window_ms, now_ms);
        note_rejection(walk, walk->link, reason);
        break;
    }
    return change;
}

static void void_attempt(spw_walk *walk) {
    if (!walk->in_flight) return;
    spw_target *target = target_of(walk, walk->link);
    spw_health_release(&target->health, walk->target_ticket);
    spw_health_release(&target->keys[walk->key], walk->key_ticket);
    walk->in_flight = false;
}

void spw_turn_decline(spw_turn *turn) {
    spw_walk *walk = turn->walk;
    if (!walk->in_flight) return;
    void_attempt(walk);
    walk->attempts--;
    walk->visits[walk->link].standing = SPW_UNVISITED;
    skip(walk, walk->link, SPW_SKIPPED_UNFIT, SPW_REASON_BAD_REQUEST);
}

void spw_turn_cancel(spw_turn *turn, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    if (walk->ended) return;
    void_attempt(walk);
    spw_callers_charge(walk, now_ms);
    walk->ended = true;
}

int64_t spw_turn_fail(spw_turn *turn, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    if (walk->ended) return 0;
    spw_turn_cancel(turn, now_ms);
    if (!spw_callers_note_failure(walk, now_ms)) return 0;
    return ms_until(ms_add(walk->arrived_ms, walk->guard.config.throttle_ms), now_ms);
}

struct storage {
    spw_turn turn;
    spw_walk walk;
};

size_t spw_turn_size(void) { return sizeof(struct storage); }

spw_turn *spw_turn_begin(void *storage, const spw_route *route, const spw_request *request,
                         spw_memory *memory, int64_t now_ms) {
    struct storage *own = storage;
    spw_route remembering = *route;
    remembering.callers = &memory->callers;
    own->turn = (spw_turn){.walk = &own->walk};
    return spw_turn_start(&own->turn, &remembering, request, now_ms) == 0 ? &own->turn : NULL;
}

const spw_walk *spw_turn_walk(const spw_turn *turn) { return turn->walk; }
