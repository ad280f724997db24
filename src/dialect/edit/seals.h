/* A seal is the signature or ciphertext by which a provider knows reasoning as its own. It refuses
 * a request that holds any other.
 *
 * A translated answer carries its seal as SEAL_MARK, a letter for its kind, and the provider's
 * text. That restores it when the conversation returns to that dialect, and shows that it must not
 * reach a provider of the client's. */
#ifndef SPILLWAY_DIALECT_EDIT_SEALS_H
#define SPILLWAY_DIALECT_EDIT_SEALS_H

#include "dialect/body.h"
#include "dialect/edit/splice.h"

#define SEAL_MARK "~spillway:" /* a rare first byte makes it quick to search for */
enum {
    SEAL_THINKING = 't',
    SEAL_REDACTED = 'r',
    SEAL_ENCRYPTED = 'e',
    SEAL_CALL = 'c' /* of the call that follows */
};

/* The kind and text that this JSON value carries; absent unless it has the mark. */
static inline spw_span seal_carried(spw_span value) {
    return span_starts(json_inner(value), SEAL_MARK)
               ? span_after(json_inner(value), strlen(SEAL_MARK))
               : NO_SPAN;
}
/* The text of a carried seal of this kind; else absent. */
static inline spw_span seal_open(spw_span seal, char kind) {
    return seal.len && seal.ptr[0] == kind ? span_after(seal, 1) : NO_SPAN;
}

/* Which reasoning to take out of a request. All zeros is none. */
struct unsealing {
    bool any;
    /* The last block or item that the target refuses. All before it go too, since a seal may cover
     * what came earlier. Marked ones always go. */
    spw_span last_refused;
    bool stops_thinking; /* a tool loop is left with no thinking, so it cannot go on with any */
};

/* `is_refused` is asked of each block or item that has no mark. NULL stands for "none is". */
struct unsealing seals_survey(const struct body *body, const struct dialect *dialect,
                              bool (*is_refused)(void *context, spw_span block), void *context);

/* For the dialects, which know where in a request the lists of blocks are. */
struct seal_survey {
    struct unsealing found;
    bool (*is_refused)(void *context, spw_span block);
    void *context;
    const char *last_kept; /* the latest sealed block, unless it goes */
};
void seals_survey_blocks(struct seal_survey *survey, spw_span list);
bool seal_must_go(spw_span block, const struct unsealing *unsealing);

#endif
