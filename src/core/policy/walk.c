/* The released calls, each on a turn that lasts for that call alone. */
#include "core/policy/turn.h"

#define BARE(of) (&(spw_turn){.walk = (of)})

int spw_walk_begin(spw_walk *walk, const spw_route *route, const spw_request *request,
                   int64_t now_ms) {
    return spw_turn_start(BARE(walk), route, request, now_ms);
}

spw_move spw_walk_next(spw_walk *walk, int64_t now_ms) {
    spw_move move = spw_turn_next(BARE(walk), now_ms);
    if (move.cause == SPW_AWAITING_PROBE) move.cause = SPW_LAST_RESORT; /* a released cause */
    return move;
}

spw_change spw_walk_content(spw_walk *walk) {
    return spw_turn_content(BARE(walk), walk->arrived_ms);
}

spw_change spw_walk_report(spw_walk *walk, spw_reason reason, int64_t stated_ms, int64_t now_ms) {
    return spw_turn_report(BARE(walk), reason, stated_ms, now_ms);
}

void spw_walk_decline(spw_walk *walk) { spw_turn_decline(BARE(walk)); }

int64_t spw_walk_fail(spw_walk *walk, int64_t now_ms) { return spw_turn_fail(BARE(walk), now_ms); }

void spw_walk_cancel(spw_walk *walk, int64_t now_ms) { spw_turn_cancel(BARE(walk), now_ms); }
