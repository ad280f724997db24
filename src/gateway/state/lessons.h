/* The repairs that have led to an answer at one target. */
#ifndef SPILLWAY_GATEWAY_STATE_LESSONS_H
#define SPILLWAY_GATEWAY_STATE_LESSONS_H

#include "dialect/edit/repair.h"

#define MAX_LESSONS 64

struct lesson {
    struct repair repair;
    uint64_t caller; /* for REACH_CONVERSATION */
};

/* All zeros is none. */
struct lessons {
    VECTOR(struct lesson) list; /* the oldest first */
};

void lessons_learn(struct lessons *lessons, const struct repair *repair, uint64_t caller);
/* Adds those that suit this caller. */
void lessons_recall(const struct lessons *lessons, uint64_t caller, struct repairs *out);

#endif
