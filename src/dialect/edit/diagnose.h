/* From a refusal and the request that drew it to the repairs that might mend it. */
#ifndef SPILLWAY_DIALECT_EDIT_DIAGNOSE_H
#define SPILLWAY_DIALECT_EDIT_DIAGNOSE_H

#include "core/judge/classify.h"
#include "dialect/edit/tailor.h"

struct refused_request {
    const struct body *body; /* as it was before `fitting` */
    const struct fitting *fitting;
    spw_span betas;          /* the beta flags that went with it */
    unsigned other_dialects; /* a bit for each that the target could be asked in */
    bool is_translated;
};

/* Adds to `found` what this one refusal calls for, which may be nothing. */
void diagnose(struct repairs *found, const struct refused_request *request, int status,
              const spw_finding *finding);

#endif
