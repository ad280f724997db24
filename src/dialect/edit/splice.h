/* A JSON text with edits, as a list of pieces. The text itself is never copied. */
#ifndef SPILLWAY_DIALECT_EDIT_SPLICE_H
#define SPILLWAY_DIALECT_EDIT_SPLICE_H

#include "base/vector.h"
#include "dialect/loan.h"

struct splice {
    spw_span source;
    const char *kept_from;   /* the source before this is dealt with */
    VECTOR(spw_span) pieces; /* until the end, one with no `ptr` is the next of `added` */
    struct buffer added;
    size_t added_listed;
    const struct loan *loans, *loans_end; /* those of `source` that are still to come */
};

/* Steps through an object or array whose entries may be removed or added to. */
struct splice_walk {
    struct splice *splice;
    const char *previous_end; /* of the entry before, or of the opening bracket */
    bool any_seen, any_kept;
};

void splice_begin(struct splice *splice, spw_span source, struct budget *budget);
/* Edits come in the order of the source. Write what replaces `old`, which may be empty, into the
 * buffer that this returns. */
struct buffer *splice_replace(struct splice *splice, spw_span old);
/* False if there was no memory. */
bool splice_end(struct splice *splice);
void splice_free(struct splice *splice);
/* After its end: the whole text. */
void splice_copy(struct buffer *out, const struct splice *splice);

struct splice_walk splice_enter(struct splice *splice, spw_span container);
/* Each entry is either kept, before any edit inside it, or removed. A member runs from its key to
 * the end of its value. */
void splice_keep(struct splice_walk *walk, spw_span entry);
void splice_remove(struct splice_walk *walk, spw_span entry);
static inline void splice_keep_if(struct splice_walk *walk, spw_span entry, bool kept) {
    if (kept)
        splice_keep(walk, entry);
    else
        splice_remove(walk, entry);
}
/* After the last entry: write one more into the buffer that this returns. */
struct buffer *splice_append(struct splice_walk *walk);

#endif
