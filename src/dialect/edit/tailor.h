/* Fitting a request to one target: its model, `set` and `drop`, its quirks, and the seals that it
 * would refuse. Whatever needs no change keeps its bytes. */
#ifndef SPILLWAY_DIALECT_EDIT_TAILOR_H
#define SPILLWAY_DIALECT_EDIT_TAILOR_H

#include "dialect/edit/dropped.h"
#include "dialect/edit/quirks.h"
#include "dialect/edit/seals.h"

struct fitting {
    struct tailoring tailoring;
    const struct dialect *dialect;
    struct unsealing unsealing;
    struct dropped *dropped; /* gains what quirks and unsealing leave out */
};

/* `splice` has just begun on the body's text. False if there was no memory. */
bool tailor(struct splice *splice, const struct body *body, const struct fitting *fitting);

#endif
