/* From a 64-bit hash to a place in some list, so that a search by name takes constant time. */
#ifndef SPILLWAY_BASE_INDEX_H
#define SPILLWAY_BASE_INDEX_H

#include "base/buffer.h"

#define INDEX_NONE SIZE_MAX

/* All zeros is empty. A failure to grow is sticky, in `slots.failed`. */
struct index {
    struct buffer slots;
    size_t count;
};

size_t index_find(const struct index *index, uint64_t hash);
/* Replaces any place that the hash had. */
void index_put(struct index *index, uint64_t hash, size_t place);
void index_free(struct index *index);

/* FNV-1a, which is the same in every process. */
uint64_t name_hash(spw_span text, uint64_t salt);
uint64_t name_hash_nocase(spw_span text);

#endif
