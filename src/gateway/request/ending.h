/* How an attempt has ended, as whoever sees it first puts it. */
#ifndef SPILLWAY_GATEWAY_REQUEST_ENDING_H
#define SPILLWAY_GATEWAY_REQUEST_ENDING_H

#include "core/span.h"

#include <spillway/reason.h>

struct ending {
    enum ending_kind {
        ENDING_NONE, /* it goes on */
        ENDING_ANSWER,
        ENDING_REPLY,     /* `evidence` is a whole reply that is no answer, for the classifier */
        ENDING_ERROR,     /* `evidence` is an error from inside a stream */
        ENDING_FAILURE,   /* `reason`, in our `words` */
        ENDING_OUR_FAULT, /* as `words` say; nobody is blamed */
    } kind;
    spw_reason reason;
    const char *words;
    spw_span evidence;
};

#define NO_ENDING ((struct ending){.kind = ENDING_NONE})
#define ANSWERED ((struct ending){.kind = ENDING_ANSWER})

static inline struct ending failure(spw_reason reason, const char *words) {
    return (struct ending){ENDING_FAILURE, reason, .words = words};
}
static inline struct ending our_fault(const char *words) {
    return (struct ending){ENDING_OUR_FAULT, SPW_REASON_SERVER_ERROR, .words = words};
}

#endif
