/* The top-level members of a request as they will be sent. Edits change this list, in any order,
 * and it is then laid over the body. */
#ifndef SPILLWAY_DIALECT_EDIT_OUTLINE_H
#define SPILLWAY_DIALECT_EDIT_OUTLINE_H

#include "base/vector.h"
#include "dialect/body.h"

struct member {
    spw_span key, value;         /* JSON */
    spw_span old_key, old_value; /* in the body; absent for one that is added */
    bool is_gone;
    struct buffer made; /* holds a `value` that was written for it */
};

struct outline {
    VECTOR(struct member) members;
    struct buffer cap;  /* the value of any output limit that was lowered */
    spw_span last_mark; /* JSON: a mark for caching, for the last block of the conversation */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared. */
#define EACH_MEMBER(name, outline)                                                                 \
    for (struct member *name = (outline)->members.items; name != vector_end(&(outline)->members);  \
         name++)
/* NOLINTEND(bugprone-macro-parentheses) */

void outline_read(struct outline *outline, const struct body *body, struct budget *budget);
/* NULL if it is missing, gone or null. It lasts until the next outline_set. */
struct member *outline_find(const struct outline *outline, const char *name);
spw_span outline_value(const struct outline *outline, const char *name);
/* Whether there was any. */
bool outline_remove(struct outline *outline, const char *name);
/* Adds or replaces. It takes `value` over. `key` is a JSON string that outlives the outline. */
void outline_set(struct outline *outline, spw_span key, struct buffer *value);
/* The same for a value that outlives it too. */
void outline_set_span(struct outline *outline, spw_span key, spw_span value);
/* Gives the object at `key` the member `name`, or takes that away if `value` is absent. An object
 * that is left empty goes. */
void outline_set_inner(struct outline *outline, spw_span key, const char *name, spw_span value);
void outline_free(struct outline *outline);

/* The output limit, under whichever of its names; or NULL. */
struct member *outline_limit(const struct outline *outline);

#endif
