/* A request's record as it grows: its steps, and what its answer cost. */
#ifndef SPILLWAY_GATEWAY_REQUEST_LEDGER_H
#define SPILLWAY_GATEWAY_REQUEST_LEDGER_H

#include "gateway/request/attempt.h"

struct ledger {
    const struct context *context;
    struct record record;
    int64_t began_ms;
    struct buffer steps, error;
    int trail_seen;
    /* The step that is under way, if any: an attempt at `link`, or a wait. */
    const char *wait;
    int link;
    int64_t since_ms;
    bool has_content;
};

void ledger_begin(struct ledger *ledger, const struct context *context);
/* Notes the targets that core has passed over, and ends any wait. `wait` names the next, or is
 * NULL. */
void ledger_move(struct ledger *ledger, const spw_walk *walk, const char *wait);
void ledger_attempt(struct ledger *ledger, int link);
void ledger_content(struct ledger *ledger);
/* `message` is fit for others to see, and may be NULL. Returns the attempt's cost, or below 0. */
double ledger_result(struct ledger *ledger, const struct attempt *attempt, const char *reason,
                     const char *message);
/* For one that is still in flight. */
void ledger_write_json(struct buffer *out, const struct ledger *ledger, bool with_steps);
/* Adds the record to the history. */
void ledger_end(struct ledger *ledger);

#endif
