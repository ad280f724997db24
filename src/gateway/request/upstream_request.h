/* What one attempt sends to its provider: the URL, the headers and the body. */
#ifndef SPILLWAY_GATEWAY_REQUEST_UPSTREAM_REQUEST_H
#define SPILLWAY_GATEWAY_REQUEST_UPSTREAM_REQUEST_H

#include "dialect/edit/tailor.h"
#include "gateway/request/request_body.h"

struct upstream_request {
    const struct context *context;
    int link, key;
    const struct dialect *dialect; /* the provider's, which may not be the client's */
    const struct draft *draft;     /* NULL unless the request is translated */
    const struct body *source;     /* the draft's or the client's; borrowed */
    struct splice splice;          /* `source` with the target's edits */
    struct fitting fitting;        /* it owns the repairs */
    struct dropped dropped;
    struct buffer betas; /* the client's flags, less those that are refused */
};

/* For a link that fits. False if there is no memory. It borrows from `body` until it is released.
 */
bool upstream_request_build(struct upstream_request *u, const struct request_body *body, int link,
                            int key);
/* `key` may be empty, and `spec` has the callbacks. NULL if there is no memory. */
struct call *upstream_request_send(const struct upstream_request *u, spw_span key,
                                   struct call_spec spec);
/* Adds the repairs that its refusal calls for. */
void upstream_request_diagnose(const struct upstream_request *u, int status,
                               const spw_finding *finding, struct repairs *found);
/* Keeps all but the body. */
void upstream_request_release(struct upstream_request *u);

#endif
