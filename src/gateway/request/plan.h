/* How a request is put to one target: in which dialect, and with which repairs. */
#ifndef SPILLWAY_GATEWAY_REQUEST_PLAN_H
#define SPILLWAY_GATEWAY_REQUEST_PLAN_H

#include "dialect/edit/diagnose.h"
#include "gateway/request/context.h"

/* What this request's own refusals have called for. They are for one link at a time. */
struct mending {
    int link;
    struct repairs made;
};

/* Those that the target has taught, and then the request's own. The caller frees them. */
struct repairs plan_repairs(const struct context *context, const struct mending *mending, int link);
/* The dialect to try first, or NULL if the target has no such endpoint. A repair that decided it is
 * named in `dropped`, which may be NULL. */
const struct dialect *plan_dialect(const struct context *context, const struct body *body, int link,
                                   const struct repairs *repairs, struct dropped *dropped);
/* They have led to an answer. False if there were none. */
bool mending_teach(const struct mending *mending, const struct context *context, int link);

#endif
