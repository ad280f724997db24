#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>

struct arena_block {
    struct arena_block *next;
    max_align_t bytes[];
};

void *arena_array(struct arena *arena, size_t count, size_t size) {
    struct arena_block *block =
        count <= SIZE_MAX / 2 / size ? calloc(1, sizeof *block + count * size) : NULL;
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

const char *arena_text(struct arena *arena, spw_span text) {
    char *copy = arena_array(arena, text.len + 1, 1);
    if (copy && text.len) memcpy(copy, text.ptr, text.len);
    return copy ? copy : "";
}

const char *arena_adopt(struct arena *arena, struct buffer *text) {
    const char *copy = arena_text(arena, buffer_span(text));
    arena->failed |= text->failed;
    buffer_free(text);
    return copy;
}

const char *arena_printf(struct arena *arena, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return arena_adopt(arena, &text);
}

void arena_free(struct arena *arena) {
    for (struct arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}
