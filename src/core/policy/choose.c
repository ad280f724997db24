/* The next move: another key, else another target, else a last resort. */
#include "core/policy/turn.h"

/* Core cannot wake a turn, so one that waits for news asks again this often. */
#define PROBE_POLL_MS 50
#define HELD_POLL_MS 1000

#define TOGETHER_MS 2000

#define NO_VERDICT ((spw_verdict){SPW_GO, 0})

/* Best first. */
enum outlook { LIKELY, DOUBTED, LET_DOWN };

static bool is_recent(const spw_turn *turn, int64_t at_ms, int64_t now_ms) {
    return at_ms != SPW_LONG_AGO && ms_until(now_ms, at_ms) < limits_of(turn)->window_ms;
}

static enum outlook outlook_of(const spw_turn *turn, int link, int64_t now_ms) {
    const spw_target *target = target_of(turn, link);
    if (spw_note_find(turn->memory, of_caller(turn, SPW_NOTE_LET_DOWN, target), now_ms))
        return LET_DOWN;
    if (is_recent(turn, target->failed_ms, now_ms) ||
        spw_note_find(turn->memory, of_caller(turn, SPW_NOTE_REJECTED, target), now_ms))
        return DOUBTED;
    return LIKELY;
}

static bool is_untried(const spw_visit *visit) {
    return visit->standing == SPW_UNVISITED || visit->standing == SPW_SKIPPED_BENCHED ||
           visit->standing == SPW_SKIPPED_FULL;
}

/* A caller that once gave up on this target is moved on before it would again, if there is
 * somewhere likely to move to. */
static int64_t silence_limit_ms(const spw_turn *turn, int link, int64_t now_ms) {
    const spw_note *gave_up = spw_note_find(
        turn->memory, of_caller(turn, SPW_NOTE_GAVE_UP, target_of(turn, link)), now_ms);
    for (int other = 0; gave_up && other < turn->walk->route.link_count; other++)
        if (is_untried(&turn->walk->visits[other]) && outlook_of(turn, other, now_ms) == LIKELY &&
            !spw_target_obstacle(target_of(turn, other), now_ms))
            return ms_max(gave_up->value / 2, 1);
    return 0;
}

static spw_move send(spw_turn *turn, int link, int key, spw_move_cause cause, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    spw_target *target = target_of(turn, link);

    walk->link = link;
    walk->key = key;
    walk->target_ticket = spw_health_admit(&target->health, now_ms);
    walk->key_ticket = spw_health_admit(&target->keys[key], now_ms);
    walk->visits[link].standing = SPW_TRIED;
    walk->visits[link].keys_tried |= UINT32_C(1) << key;
    walk->in_flight = true;
    spw_gate_enter(turn->gates[link], key, now_ms);
    walk->attempts++;
    if (cause == SPW_LAST_RESORT) walk->last_resort_used = true;
    target->tried_ms = turn->sent_ms = now_ms;
    turn->has_content = turn->has_queued = false;
    turn->silence_limit_ms = silence_limit_ms(turn, link, now_ms);
    return (spw_move){.kind = SPW_MOVE_SEND, .cause = cause, .link = link, .key = key};
}

static spw_move activate(spw_turn *turn, int link, int key, spw_move_cause cause, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    spw_verdict verdict = spw_guard_try(&walk->guard, now_ms);
    if (verdict.kind == SPW_TRIPPED) return spw_turn_give_up(turn, verdict, now_ms);
    if (verdict.kind == SPW_WAIT)
        return (spw_move){SPW_MOVE_WAIT, cause, link, key, verdict.wait_ms, verdict};
    walk->activations_ms[walk->activations++] = now_ms;
    return send(turn, link, key, cause, now_ms);
}

static spw_move wait_for(spw_move_cause cause, int link, int64_t ms) {
    return (spw_move){.kind = SPW_MOVE_WAIT, .cause = cause, .link = link, .wait_ms = ms};
}

static bool is_usable(const spw_turn *turn, int link, int key, int64_t now_ms) {
    return spw_health_admits(&target_of(turn, link)->keys[key], now_ms) &&
           spw_gate_has_room(turn->gates[link], key, now_ms);
}

/* Of a target that has a place. A resend takes the key that failed longest ago. */
static int first_key(const spw_turn *turn, int link, int64_t now_ms) {
    const spw_target *target = target_of(turn, link);
    int best = 0;
    int64_t best_ms = INT64_MAX;
    uint64_t best_rank = UINT64_MAX;
    for (int key = 0; key < target->key_count && target->key_count > 1; key++) {
        int64_t doubted_ms = turn->is_resend ? spw_health_doubted_ms(&target->keys[key]) : 0;
        if (doubted_ms > best_ms || !is_usable(turn, link, key, now_ms)) continue;
        uint64_t rank = spw_key_rank(turn, link, key);
        if (doubted_ms == best_ms && rank > best_rank) continue;
        best = key;
        best_ms = doubted_ms;
        best_rank = rank;
    }
    return best;
}

/* A key that has not failed lately, or -1. Requests that fail together are dealt different ones, as
 * their conversations are where those are spread. They may share a key once, but then only one
 * that has answered or that nobody is trying. */
static int take_spare_key(spw_turn *turn, int64_t now_ms) {
    int link = turn->walk->link, best = -1;
    spw_target *target = target_of(turn, link);
    if (!spw_health_admits(&target->health, now_ms) || !spw_turn_is_first(turn, link, now_ms))
        return -1;
    uint32_t tried = turn->walk->visits[link].keys_tried;
    bool may_share = tried == UINT32_C(1) << turn->walk->key;
    spw_topic topic = of_target(SPW_NOTE_NEXT_KEY, target);
    const spw_note *next = spw_note_find(turn->memory, topic, now_ms);
    for (int i = 0; i < target->key_count; i++) {
        int key = (i + (next ? (int)next->value : 0)) % target->key_count;
        const spw_health *health = &target->keys[key];
        bool is_doubted = is_recent(turn, spw_health_doubted_ms(health), now_ms);
        if (tried >> key & 1 || !is_usable(turn, link, key, now_ms) ||
            (is_doubted && (health->benched || !may_share)))
            continue;
        if (best < 0 || (spw_gate_spreads(turn->gates[link]) &&
                         spw_key_rank(turn, link, key) < spw_key_rank(turn, link, best)))
            best = key;
    }
    if (best < 0) return -1;
    spw_health_doubt(&target->keys[best], now_ms);
    spw_note_put(turn->memory, topic, ms_add(now_ms, TOGETHER_MS), best + 1);
    return best;
}

static int64_t left_in_queue_ms(const spw_turn *turn, int64_t most_ms, int64_t now_ms) {
    return turn->has_queued ? ms_until(ms_add(turn->queued_ms, most_ms), now_ms) : most_ms;
}

/* How much longer a turn that has nowhere else to go may wait for a place. */
static int64_t left_to_wait_ms(const spw_turn *turn, int64_t now_ms) {
    return ms_max(left_in_queue_ms(turn, turn->walk->route.policy->max_wait_ms, now_ms),
                  ms_until(ms_add(turn->walk->arrived_ms, turn->wait_out_ms), now_ms));
}

/* It waits at `link`'s gate, and at each that it has passed over and is still full. A rate lets go
 * on the second. */
static spw_move queue_at(spw_turn *turn, int link, int64_t left_ms, int64_t now_ms) {
    uint64_t links = UINT64_C(1) << link;
    for (int other = 0; other < turn->walk->route.link_count; other++)
        if (turn->walk->visits[other].standing == SPW_SKIPPED_FULL &&
            !spw_turn_has_place(turn, other, now_ms))
            links |= UINT64_C(1) << other;
    spw_turn_queue(turn, links);
    if (!turn->has_queued) turn->queued_ms = now_ms;
    turn->has_queued = true;
    return wait_for(SPW_QUEUED, link == SPW_CLIENT_GATE ? -1 : link,
                    ms_min(left_ms, 1000 - now_ms % 1000));
}

static bool skip_if_rejected(spw_turn *turn, int link, int64_t now_ms) {
    spw_target *target = target_of(turn, link);
    if (!turn->walk->request.fingerprint || now_ms >= target->rejects_until_ms) return false;
    int slot = spw_rejection_find(target, spw_turn_fingerprint(turn), now_ms);
    if (slot < 0) return false;
    turn->walk->visits[link].rejection = slot;
    spw_turn_skip(turn, link, SPW_SKIPPED_REJECTED, target->rejections[slot].reason);
    spw_turn_note_rejection(turn, link, target->rejections[slot].reason);
    return true;
}

static bool has_room(const spw_walk *walk, int link) {
    const spw_link *links = walk->route.links;
    int overflowed = walk->overflowed_link;
    return overflowed < 0 || links[link].context_window > links[overflowed].context_window;
}

/* Whether the link is untried, and takes requests or is worth queuing for. If not, its visit says
 * why. */
static bool is_open(spw_turn *turn, int link, int64_t now_ms) {
    if (!is_untried(&turn->walk->visits[link])) return false;
    if (!has_room(turn->walk, link)) {
        spw_turn_skip(turn, link, SPW_SKIPPED_SMALL, SPW_REASON_CONTEXT_OVERFLOW);
        return false;
    }
    if (skip_if_rejected(turn, link, now_ms)) return false;
    const spw_health *obstacle = spw_target_obstacle(target_of(turn, link), now_ms);
    if (obstacle) {
        spw_turn_skip(turn, link, SPW_SKIPPED_BENCHED, obstacle->reason);
        return false;
    }
    if (turn->walk->visits[link].standing == SPW_SKIPPED_FULL)
        turn->walk->visits[link].standing = SPW_UNVISITED;
    if (spw_turn_has_place(turn, link, now_ms) ||
        left_in_queue_ms(turn, spw_gate_queue_ms(turn->gates[link]), now_ms))
        return true;
    spw_turn_skip(turn, link, SPW_SKIPPED_FULL, SPW_REASON_RATE_LIMIT);
    return false;
}

/* The open link with the best outlook, or -1. Doubts count only once something has failed. */
static int likeliest_link(spw_turn *turn, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    bool has_one_try =
        walk->attempts == 0 && spw_guard_peek(&walk->guard, now_ms).kind == SPW_TRIPPED;
    enum outlook good_enough = walk->attempts || has_one_try ? LIKELY : DOUBTED;
    enum outlook best_outlook = LET_DOWN;
    int best = -1;
    for (int link = 0; link < walk->route.link_count && walk->refused_link < 0; link++) {
        if (!is_open(turn, link, now_ms)) continue;
        enum outlook outlook = outlook_of(turn, link, now_ms);
        if (outlook <= good_enough) return link;
        /* With one try for each request, they take turns, or some would never be reached. */
        if (best < 0 ||
            (has_one_try ? target_of(turn, link)->tried_ms < target_of(turn, best)->tried_ms
                         : outlook < best_outlook)) {
            best = link;
            best_outlook = outlook;
        }
    }
    return walk->refused_link < 0 && best >= 0 && has_room(walk, best) ? best : -1;
}

static spw_fit ask_fit(spw_turn *turn, int link) {
    const spw_request *request = &turn->walk->request;
    spw_fit fit = request->fit ? request->fit(request->context, link) : SPW_FITS;
    if (fit == SPW_UNFIT) spw_turn_skip(turn, link, SPW_SKIPPED_UNFIT, SPW_REASON_BAD_REQUEST);
    return fit;
}

static spw_move go_to(spw_turn *turn, int link, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    if (!spw_turn_has_place(turn, link, now_ms))
        return queue_at(turn, link,
                        left_in_queue_ms(turn, spw_gate_queue_ms(turn->gates[link]), now_ms),
                        now_ms);
    for (int passed = 0; passed < link; passed++)
        if (walk->visits[passed].standing == SPW_UNVISITED)
            spw_turn_skip(turn, passed, SPW_UNVISITED, SPW_REASON_OK);
    int key = first_key(turn, link, now_ms);
    return walk->attempts == 0 ? send(turn, link, key, SPW_FIRST_ATTEMPT, now_ms)
                               : activate(turn, link, key, SPW_FALLBACK, now_ms);
}

/* A client that resends needs no second try made for it. */
static bool may_be_last_resort(spw_turn *turn, int link, int64_t now_ms) {
    const spw_visit *visit = &turn->walk->visits[link];
    return !is_out_of_play(visit) && !has_rejected(visit) &&
           spw_turn_is_first(turn, link, now_ms) &&
           !(turn->is_resend && visit->standing == SPW_TRIED) &&
           !skip_if_rejected(turn, link, now_ms);
}

/* The link's key on which a last resort can start soonest, or -1. */
static int last_resort_key(const spw_turn *turn, int link, int64_t now_ms, int64_t *start_ms) {
    const spw_target *target = target_of(turn, link);
    int64_t throttle_ms = limits_of(turn)->throttle_ms;
    /* However many keys it has, a benched target takes one try each throttle. */
    bool is_benched = spw_target_obstacle(target, now_ms) != NULL;
    int64_t latest_ms =
        is_benched ? ms_max(target->failed_ms, target->tried_ms) : target->failed_ms;
    int64_t floor_ms = ms_max(ms_add(latest_ms, throttle_ms),
                              spw_health_early_try_at(&target->health, throttle_ms, now_ms));
    int best = -1;
    for (int key = 0; key < target->key_count; key++) {
        if (turn->walk->visits[link].keys_refused >> key & 1 ||
            !spw_gate_has_room(turn->gates[link], key, now_ms))
            continue;
        const spw_health *health = &target->keys[key];
        int64_t at_ms = ms_max(floor_ms, spw_health_early_try_at(health, throttle_ms, now_ms));
        /* Among equals, keys take turns, so that any one of them can be found topped up. */
        if (best < 0 || at_ms < *start_ms ||
            (at_ms == *start_ms &&
             spw_health_doubted_ms(health) < spw_health_doubted_ms(&target->keys[best]))) {
            best = key;
            *start_ms = at_ms;
        }
    }
    return best;
}

/* A poor bet: it has just let this request down, or it needs a person's help while the caller's
 * retries are running out. Resends take turns among the others. */
static bool is_long_shot(const spw_turn *turn, int link, int64_t now_ms) {
    const spw_health *obstacle = spw_target_obstacle(target_of(turn, link), now_ms);
    if (!turn->is_resend) return outlook_of(turn, link, now_ms) == LET_DOWN;
    return obstacle && spw_reason_is_lasting(obstacle->reason) &&
           ms_until(now_ms, turn->failing_since_ms) >= turn->walk->route.policy->max_wait_ms;
}

static bool is_better_resort(const spw_turn *turn, int link, int than, int64_t now_ms) {
    bool is_poor = is_long_shot(turn, link, now_ms);
    if (is_poor != is_long_shot(turn, than, now_ms)) return !is_poor;
    return target_of(turn, link)->failed_ms < target_of(turn, than)->failed_ms;
}

/* Picks among the targets that can start in time. One under a long stated wait would otherwise
 * always be the one that failed longest ago, and so deny the rest their retry. */
static spw_move pick_last_resort(spw_turn *turn, int64_t now_ms) {
    spw_move pick = wait_for(SPW_LAST_RESORT, -1, 0);
    for (int link = 0; link < turn->walk->route.link_count; link++) {
        if (!may_be_last_resort(turn, link, now_ms)) continue;
        int64_t start_ms = 0;
        int key = last_resort_key(turn, link, now_ms, &start_ms);
        if (key < 0 || start_ms > ms_max(turn->walk->last_resort_by_ms, now_ms)) continue;
        if (pick.link < 0 || is_better_resort(turn, link, pick.link, now_ms)) {
            pick.link = link;
            pick.key = key;
            pick.wait_ms = ms_until(start_ms, now_ms);
        }
    }
    return pick;
}

/* A link that this turn could use if another's probe of it succeeds, or -1. */
static int probed_link(spw_turn *turn, bool is_tripped, int64_t now_ms) {
    for (int link = 0; link < turn->walk->route.link_count; link++)
        if (spw_target_is_probed(target_of(turn, link)) && may_be_last_resort(turn, link, now_ms) &&
            !(is_tripped && turn->walk->attempts))
            return link;
    return -1;
}

static spw_move last_resort(spw_turn *turn, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    if (walk->last_resort_by_ms == SPW_LONG_AGO)
        walk->last_resort_by_ms = ms_add(now_ms, walk->route.policy->max_wait_ms);
    for (;;) {
        spw_move pick = pick_last_resort(turn, now_ms);
        spw_verdict verdict = spw_guard_peek(&walk->guard, now_ms);
        bool is_tripped = verdict.kind == SPW_TRIPPED;
        int probed = probed_link(turn, is_tripped, now_ms);
        if (is_stopped(walk)) return spw_turn_give_up(turn, NO_VERDICT, now_ms);
        bool can_start = pick.link >= 0 && !is_tripped &&
                         verdict.wait_ms <= ms_until(walk->last_resort_by_ms, now_ms);
        if (probed >= 0 && (!can_start || pick.wait_ms || verdict.wait_ms))
            return wait_for(SPW_AWAITING_PROBE, probed, PROBE_POLL_MS);
        if (!can_start)
            return spw_turn_give_up(turn, pick.link >= 0 && is_tripped ? verdict : NO_VERDICT,
                                    now_ms);

        spw_fit fit = ask_fit(turn, pick.link);
        if (fit == SPW_UNFIT) continue;
        if (fit == SPW_FIT_UNKNOWN) return (spw_move){.kind = SPW_MOVE_PAUSE, .link = pick.link};
        if (pick.wait_ms > verdict.wait_ms) return pick;
        return activate(turn, pick.link, pick.key, SPW_LAST_RESORT, now_ms);
    }
}

static spw_move next_in_round(spw_turn *turn, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    if (walk->last_resort_used) return spw_turn_give_up(turn, NO_VERDICT, now_ms);
    int key = walk->change_key ? take_spare_key(turn, now_ms) : -1;
    walk->change_key = false;
    if (key >= 0) return send(turn, walk->link, key, SPW_NEXT_KEY, now_ms);
    for (int link; (link = likeliest_link(turn, now_ms)) >= 0;) {
        spw_fit fit = ask_fit(turn, link);
        if (fit == SPW_FITS) return go_to(turn, link, now_ms);
        if (fit == SPW_FIT_UNKNOWN) return (spw_move){.kind = SPW_MOVE_PAUSE, .link = link};
    }
    for (int link = 0; link < walk->route.link_count && walk->refused_link < 0; link++) {
        if (walk->visits[link].standing != SPW_SKIPPED_FULL || !left_to_wait_ms(turn, now_ms))
            continue;
        spw_fit fit = ask_fit(turn, link);
        if (fit == SPW_FITS) return queue_at(turn, link, left_to_wait_ms(turn, now_ms), now_ms);
        if (fit == SPW_FIT_UNKNOWN) return (spw_move){.kind = SPW_MOVE_PAUSE, .link = link};
    }
    return is_stopped(walk) ? spw_turn_give_up(turn, NO_VERDICT, now_ms)
                            : last_resort(turn, now_ms);
}

static bool may_be_held(const spw_turn *turn, int64_t wait_ms, int64_t now_ms) {
    return turn->wait_out_ms > 0 && turn->can_mend &&
           ms_add(now_ms, wait_ms) < ms_add(turn->walk->arrived_ms, turn->wait_out_ms);
}

static spw_move wait_at_own_gate(spw_turn *turn, int64_t now_ms) {
    spw_gate *gate = turn->gates[SPW_CLIENT_GATE];
    int64_t most_ms =
        spw_gate_queue_ms(gate) ? spw_gate_queue_ms(gate) : turn->walk->route.policy->max_wait_ms;
    int64_t left_ms = left_in_queue_ms(turn, most_ms, now_ms),
            rate_ms = spw_gate_until_rate_ms(gate, 0, now_ms);
    if (left_ms && rate_ms <= left_ms) return queue_at(turn, SPW_CLIENT_GATE, left_ms, now_ms);
    turn->can_mend = true;
    return (spw_move){SPW_MOVE_FAIL, SPW_OVER_LIMIT, -1,
                      .wait_ms = ms_max(rate_ms, limits_of(turn)->throttle_ms)};
}

static spw_move next_move(spw_turn *turn, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    if (walk->ended) return (spw_move){.kind = SPW_MOVE_FAIL, .cause = SPW_CHAIN_EXHAUSTED};
    if (turn->paced_ms) {
        int64_t left_ms = ms_until(ms_add(walk->arrived_ms, turn->paced_ms), now_ms);
        if (left_ms) return wait_for(SPW_PACED, -1, left_ms);
        turn->paced_ms = 0;
        spw_turn_start_round(turn, now_ms);
    }
    if (turn->gates[SPW_CLIENT_GATE] && !turn->has_entered) {
        if (!spw_turn_has_place(turn, SPW_CLIENT_GATE, now_ms))
            return wait_at_own_gate(turn, now_ms);
        spw_gate_enter(turn->gates[SPW_CLIENT_GATE], 0, now_ms);
        turn->has_entered = true;
        turn->has_queued = false;
    }
    if (turn->is_held) {
        int64_t due_ms = spw_turn_until_due(turn, now_ms);
        if (!may_be_held(turn, due_ms, now_ms)) return spw_turn_give_up(turn, NO_VERDICT, now_ms);
        if (due_ms) return wait_for(SPW_WAITING_OUT, -1, ms_min(due_ms, HELD_POLL_MS));
        turn->is_held = false;
        turn->is_resend = true;
        spw_turn_start_round(turn, now_ms);
    }
    spw_move move = next_in_round(turn, now_ms);
    if (move.kind != SPW_MOVE_FAIL) return move;
    int64_t due_ms = spw_turn_until_due(turn, now_ms);
    if (!may_be_held(turn, due_ms, now_ms)) return move;
    /* As if the client had been told, and would resend. */
    spw_callers_charge(turn, now_ms);
    walk->activations = 0;
    turn->is_held = true;
    return wait_for(SPW_WAITING_OUT, -1, ms_max(ms_min(due_ms, HELD_POLL_MS), 1));
}

spw_move spw_turn_next(spw_turn *turn, int64_t now_ms) {
    spw_move move = next_move(turn, now_ms);
    if (move.cause != SPW_QUEUED) spw_turn_queue(turn, 0);
    return move;
}
