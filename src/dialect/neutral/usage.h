/* Token counts, in one form for all dialects. */
#ifndef SPILLWAY_DIALECT_NEUTRAL_USAGE_H
#define SPILLWAY_DIALECT_NEUTRAL_USAGE_H

#include "core/span.h"

#include <stdint.h>

struct usage {
    int64_t input; /* with the cached tokens */
    int64_t cache_read, cache_written;
    int64_t output; /* with the reasoning tokens */
    int64_t reasoning;
};

/* Takes `value` if it is a plausible count. */
void usage_take(int64_t *count, spw_span value);

/* For dialects that give a total for each side, with an object of details beside it. */
struct usage_fields {
    const char *input, *output, *input_details, *output_details;
};
void usage_read_totals(struct usage *usage, const struct usage_fields *fields, spw_span object);

#endif
