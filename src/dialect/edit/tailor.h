/* Fitting a request to one target: its model, `set` and `drop`, its quirks, its repairs, and the
 * seals that it would refuse. Whatever needs no change keeps its bytes. */
#ifndef SPILLWAY_DIALECT_EDIT_TAILOR_H
#define SPILLWAY_DIALECT_EDIT_TAILOR_H

#include "dialect/edit/dropped.h"
#include "dialect/edit/outline.h"
#include "dialect/edit/quirks.h"
#include "dialect/edit/repair.h"
#include "dialect/edit/seals.h"
#include "dialect/neutral/prompt.h"

struct fitting {
    struct tailoring tailoring;
    const struct dialect *dialect;
    struct dropped *dropped; /* gains the name of what is left out or repaired */
    struct repairs repairs;  /* borrowed; all are for this dialect */
    enum effort effort;      /* of a translated request, with the client's name for it */
    const char *effort_field;
    enum purpose purpose;
    spw_span version,
        betas;           /* from the client's headers, for a cloud that wants them in the body */
    bool asks_for_usage; /* on the gateway's behalf: the client has not */
    /* fitting_prepare sets these. */
    struct unsealing unsealing;
    bool edits_within; /* there is something for edit_member to do */
};

void fitting_prepare(struct fitting *fitting, const struct body *body);
/* The request's members as they will be sent, but for edits within their lists. */
void tailor_outline(struct outline *outline, const struct body *body, const struct fitting *fitting,
                    struct budget *budget);
/* `splice` has just begun on the body's text. False if there was no memory. */
bool tailor(struct splice *splice, const struct body *body, const struct fitting *fitting);

/* For the dialects' own edits. Whether it applies; if it is a repair, it is thereby named. */
bool fitting_uses(const struct fitting *fitting, enum quirk quirk);

#endif
