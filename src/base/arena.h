/* Allocations that all end together. All zeros is an empty arena. */
#ifndef SPILLWAY_BASE_ARENA_H
#define SPILLWAY_BASE_ARENA_H

#include "base/buffer.h"

struct arena {
    struct arena_block *blocks;
    bool failed;
};

/* Zeroed. NULL, with `failed` set, if there is no memory. */
void *arena_array(struct arena *arena, size_t count, size_t size);
/* These two give "", with `failed` set, if there is no memory. */
const char *arena_text(struct arena *arena, spw_span text);
const char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* The buffer's text, which it frees. */
const char *arena_adopt(struct arena *arena, struct buffer *text);
void arena_free(struct arena *arena);

#endif
