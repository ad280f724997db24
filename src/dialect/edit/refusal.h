/* Reading a refusal: which of the request's own names it uses, in what sense, and with what
 * figures. No provider's sentences are known here. */
#ifndef SPILLWAY_DIALECT_EDIT_REFUSAL_H
#define SPILLWAY_DIALECT_EDIT_REFUSAL_H

#include "core/judge/evidence.h"

#include <stdint.h>

struct refusal {
    spw_text prose; /* without what it echoes, and without its lists of what would be accepted */
    spw_text words; /* the same and its codes, as words of evidence.h */
    spw_span whole, params;
};

/* It borrows from `evidence`. */
void refusal_read(struct refusal *refusal, const spw_evidence *evidence);
/* Whether it has one of these phrases, written as in the classifier's table. */
bool refusal_says(const struct refusal *refusal, const char *phrases);
/* Where it first names a field, in any spelling: 0 for its `param`, and SIZE_MAX if it does not. An
 * everyday word counts only where it is marked as a name. */
size_t refusal_place_of(const struct refusal *refusal, spw_span name);
static inline bool refusal_names(const struct refusal *refusal, spw_span name) {
    return refusal_place_of(refusal, name) != SIZE_MAX;
}
/* Whether its `param` starts at this field. */
bool refusal_points_at(const struct refusal *refusal, const char *name);
/* Whether it quotes this JSON scalar. */
bool refusal_quotes(const struct refusal *refusal, spw_span value);

/* The output limit that its figures allow in place of `sent`, or 0: the one that it states, or what
 * a context window leaves. */
int64_t refusal_stated_limit(const struct refusal *refusal, int64_t sent);
int64_t refusal_room_left(const struct refusal *refusal, int64_t sent);

#endif
