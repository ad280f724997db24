/* Token counts, in one form for all dialects. */
#ifndef SPILLWAY_DIALECT_NEUTRAL_USAGE_H
#define SPILLWAY_DIALECT_NEUTRAL_USAGE_H

#include "base/buffer.h"
#include "base/wire.h"

#include <stdint.h>

struct usage {
    int64_t input; /* with the cached tokens */
    int64_t cache_read, cache_written;
    int64_t output; /* with the reasoning tokens */
    int64_t reasoning;
};

/* Takes over the counts that `object` has, since a stream may report them in parts. */
void usage_read(struct usage *usage, enum dialect dialect, spw_span object);

#endif
