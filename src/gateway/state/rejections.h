/* Providers' answers to rejected requests, for a resend that core spares the target. Where one has
 * been forgotten, the resend gets its reason in our words. */
#ifndef SPILLWAY_GATEWAY_STATE_REJECTIONS_H
#define SPILLWAY_GATEWAY_STATE_REJECTIONS_H

#include "gateway/state/target.h"

#define KEPT_REJECTIONS 128
#define MAX_KEPT_BODY ((size_t)8192)

struct rejection {
    uint64_t key; /* of the request and the target */
    uint64_t used;
    struct cause cause;
    bool is_translated; /* it is not in the client's dialect */
    struct buffer body; /* empty if it was too large to keep */
};

/* All zeros is none. */
struct rejections {
    struct rejection *kept[KEPT_REJECTIONS];
    uint64_t uses;
};

/* NULL if there is none. */
struct rejection *rejections_find(struct rejections *rejections, uint64_t key);
/* The one to fill in, which may be that used longest ago. NULL if there is no memory. */
struct rejection *rejections_add(struct rejections *rejections, uint64_t key);
void rejections_free(struct rejections *rejections);

#endif
