/* The log, the counts and the timeline of a request. They are told what happened, and change
 * nothing. */
#ifndef SPILLWAY_GATEWAY_REQUEST_WATCH_H
#define SPILLWAY_GATEWAY_REQUEST_WATCH_H

#include "gateway/request/client_error.h"
#include "gateway/request/ledger.h"

struct watch {
    const struct context *context;
    const struct causes *causes;
    spw_move latest_move;
    struct ledger ledger;
    struct target_counts *busy; /* those of the attempt in flight, or NULL */
};

void watch_move(struct watch *watch, spw_move move);
void watch_attempt(struct watch *watch, int link);
/* With or without a result. There may have been none. */
void watch_attempt_end(struct watch *watch, const struct attempt *attempt);
/* These repairs have led to an answer. */
void watch_lesson(struct watch *watch, int link, const struct repairs *repairs);
/* The first content of a stream, or a whole answer. */
void watch_content(struct watch *watch, const struct attempt *attempt, spw_change change);
/* After a failure has joined the causes. */
void watch_result(struct watch *watch, const struct attempt *attempt, spw_reason reason,
                  spw_change change);
/* The attempt was refused, and is to be made again with the repairs of its verdict, or else with a
 * new key. */
void watch_resend(struct watch *watch, const struct attempt *attempt);
void watch_outcome(struct watch *watch, enum outcome outcome);
/* With its outcome. */
void watch_error(struct watch *watch, const struct client_error *error);

#endif
