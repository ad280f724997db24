#include "core/policy/turn.h"

struct storage {
    spw_turn turn;
    spw_walk walk;
};

size_t spw_turn_size(void) { return sizeof(struct storage); }

spw_turn *spw_turn_begin(void *storage, const spw_route *route, const spw_request *request,
                         spw_memory *memory, int64_t now_ms) {
    struct storage *own = storage;
    own->turn = (spw_turn){
        .walk = &own->walk, .memory = memory, .serial = memory ? memory->turns_begun++ : 0};
    return spw_turn_start(&own->turn, route, request, now_ms) == 0 ? &own->turn : NULL;
}

int spw_turn_start(spw_turn *turn, const spw_route *route, const spw_request *request,
                   int64_t now_ms) {
    spw_walk *walk = turn->walk;
    *walk = (spw_walk){.route = *route, .request = *request, .arrived_ms = now_ms};
    if (route->link_count < 1 || route->link_count > SPW_MAX_TARGETS ||
        spw_guard_init(&walk->guard, &route->policy->guard) != 0) {
        walk->ended = true;
        return -1;
    }
    const spw_note *pace = spw_note_find(turn->memory, of_client(turn, SPW_NOTE_PACED, 0), now_ms);
    if (pace) turn->paced_ms = ms_until(pace->until_ms, now_ms);
    const spw_note *outage =
        spw_note_find(turn->memory, of_caller(turn, SPW_NOTE_FAILING, NULL), now_ms);
    turn->is_resend = outage != NULL;
    turn->failing_since_ms = outage ? outage->value : now_ms;
    spw_turn_start_round(turn, now_ms);
    return 0;
}

void spw_turn_start_round(spw_turn *turn, int64_t now_ms) {
    spw_walk *walk = turn->walk;
    turn->round_ms = now_ms;
    turn->round_trail = walk->trail_len;
    walk->last_resort_by_ms = SPW_LONG_AGO;
    walk->overflowed_link = walk->refused_link = -1;
    walk->attempts = walk->activations = walk->guard.count = 0;
    walk->change_key = walk->last_resort_used = false;
    for (int link = 0; link < walk->route.link_count; link++) {
        spw_visit *visit = &walk->visits[link];
        if (!is_out_of_play(visit))
            *visit = (spw_visit){.standing = SPW_UNVISITED, .rejection = -1};
        for (int earlier = 0; earlier < link; earlier++)
            if (target_of(turn, earlier) == target_of(turn, link))
                visit->standing = SPW_SKIPPED_REPEAT;
    }
    spw_callers_lend(turn, now_ms);
}

void spw_turn_set(spw_turn *turn, spw_option option, int64_t value) {
    switch (option) {
    case SPW_WAIT_OUT_MS: turn->wait_out_ms = value; break;
    case SPW_FAIL_OVER_ON: turn->fail_over_on = value; break;
    case SPW_PATIENCE_MS: turn->patience_ms = value; break;
    case SPW_USUAL_MS: turn->usual_ms = value; break;
    case SPW_IN_DOUBT: turn->is_in_doubt = value; break;
    case SPW_CONVERSATION: turn->conversation = (uint64_t)value; break;
    }
}

int64_t spw_turn_get(const spw_turn *turn, spw_fact fact) {
    switch (fact) {
    case SPW_SILENCE_LIMIT_MS: return turn->silence_limit_ms;
    case SPW_RETRY_IS_USELESS: return !turn->can_mend && !turn->had_doubt;
    }
    return 0;
}

const spw_walk *spw_turn_walk(const spw_turn *turn) { return turn->walk; }

/* A full trail keeps its start and its latest step. */
void spw_turn_add_step(spw_turn *turn, int link, bool skipped, spw_reason reason) {
    spw_walk *walk = turn->walk;
    if (walk->trail_len == SPW_MAX_TRAIL) walk->trail_len--;
    walk->trail[walk->trail_len++] = (spw_step){(uint8_t)link, skipped, (uint8_t)reason};
}

void spw_turn_skip(spw_turn *turn, int link, spw_standing standing, spw_reason reason) {
    spw_walk *walk = turn->walk;
    int step = turn->round_trail;
    while (step < walk->trail_len && walk->trail[step].link != link) step++;
    if (step == walk->trail_len) spw_turn_add_step(turn, link, true, reason);
    walk->visits[link].standing = standing;
    walk->visits[link].reason = reason;
}

uint64_t spw_turn_fingerprint(spw_turn *turn) {
    spw_walk *walk = turn->walk;
    if (!walk->fingerprinted) walk->fingerprint = walk->request.fingerprint(walk->request.context);
    walk->fingerprinted = true;
    return walk->fingerprint;
}

void spw_turn_note_rejection(spw_turn *turn, int link, spw_reason reason) {
    if (turn->fail_over_on >> reason & 1) return;
    if (reason == SPW_REASON_CONTEXT_OVERFLOW) turn->walk->overflowed_link = link;
    if (reason == SPW_REASON_CONTENT_POLICY) turn->walk->refused_link = link;
}
