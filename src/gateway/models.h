/* The routes, as the models that a client may name. */
#ifndef SPILLWAY_GATEWAY_MODELS_H
#define SPILLWAY_GATEWAY_MODELS_H

#include "dialect/body.h"
#include "gateway/own_reply.h"

void serve_models(struct gateway *gateway, struct conn *conn);
void serve_model(struct gateway *gateway, struct conn *conn);
/* Refuses the request, and returns NULL, if its model matches no route. */
struct route *route_of_request(struct gateway *gateway, struct conn *conn,
                               const struct asked_endpoint *asked, const struct body *body);

#endif
