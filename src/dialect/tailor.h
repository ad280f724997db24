/* Fitting a request to one target: its model, `set` and `drop`. */
#ifndef SPILLWAY_DIALECT_TAILOR_H
#define SPILLWAY_DIALECT_TAILOR_H

#include "base/wire.h"
#include "dialect/body.h"
#include "dialect/splice.h"

/* `splice` has just begun on the body's text. False if there was no memory. */
bool tailor(struct splice *splice, const struct body *body, const struct tailoring *tailoring);

#endif
