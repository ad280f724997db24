/* The life of one routed request. request.c alone feeds events to core and carries out its moves.
 * Each part below has its own struct and header, and none calls request.c or a part above it.
 *
 *   watch             the log and the counts, which decide nothing
 *   ledger            its record, and what it cost
 *   client_error      why the request failed, in the client's dialect
 *   causes            why each target did not serve
 *   client_reply      the head and bytes that go to the client
 *   attempt           one call to a provider, and its verdict
 *   provider_answer   that call's answer, judged and put in the client's dialect
 *   upstream_request  that call's URL, headers and body
 *   request_body      the client's body and its translations
 *   chain             the targets in its order, with their models
 *   waker, context    what runs the request again, and what never changes */
#ifndef SPILLWAY_GATEWAY_REQUEST_REQUEST_H
#define SPILLWAY_GATEWAY_REQUEST_REQUEST_H

#include "gateway/instance.h"

struct ledger;

void request_begin(struct gateway *gateway, struct conn *conn, const struct asked_endpoint *asked);
void requests_run_all(struct gateway *gateway);
/* Those that have waited for a place, and have one now. */
void requests_run_queued(struct gateway *gateway);
/* Those in flight, the latest first; `later` is NULL to start. NULL after the last. */
const struct ledger *requests_before(const struct gateway *gateway, const struct ledger *later);

#endif
