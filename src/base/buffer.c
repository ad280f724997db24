#include "base/buffer.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#define SMALLEST ((size_t)512)
#define DOUBLES_UP_TO ((size_t)1 << 20)

size_t buffer_growth(const struct buffer *b, size_t more) {
    size_t room = b->capacity - b->len;
    if (more <= room) return 0;
    size_t usual = b->capacity < DOUBLES_UP_TO ? b->capacity : b->capacity / 8;
    if (usual < SMALLEST) usual = SMALLEST;
    return more - room > usual ? more - room : usual;
}

bool buffer_set_capacity(struct buffer *b, size_t capacity) {
    if (capacity <= b->capacity) return !b->failed;
    struct budget *budget = b->budget;
    size_t growth = capacity - b->capacity;
    bool allowed =
        capacity < SIZE_MAX / 2 && (!budget || b->is_owed || capacity <= BUFFER_ALLOWANCE ||
                                    budget_allows(budget, growth, capacity));
    if (allowed && budget) budget_expect(budget, capacity);
    char *data = allowed ? realloc(b->data, capacity) : NULL;
    if (!data) {
        b->failed = true;
        return false;
    }
    if (budget) {
        budget->used += growth;
        if (b->is_owed) budget->owed += growth;
        budget->freed += b->capacity; /* if it has moved */
    }
    b->data = data;
    b->capacity = capacity;
    return !b->failed;
}

void buffer_put_count(struct buffer *b, uint64_t count) {
    char digits[20], *at = digits + sizeof digits;
    do *--at = (char)('0' + count % 10);
    while (count /= 10);
    buffer_add(b, span_between(at, digits + sizeof digits));
}

void buffer_vprintf(struct buffer *b, const char *format, va_list arguments) {
    for (size_t need = 1; buffer_reserve(b, need);) {
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(b->data + b->len, b->capacity - b->len, format, copy);
        va_end(copy);
        if (length < 0) {
            b->failed = true;
        } else if ((size_t)length < b->capacity - b->len) {
            b->len += (size_t)length;
            return;
        }
        need = (size_t)length + 1;
    }
}

void buffer_printf(struct buffer *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(b, format, arguments);
    va_end(arguments);
}

const char *buffer_text(struct buffer *b) {
    if (!buffer_reserve(b, 1)) return "";
    b->data[b->len] = '\0';
    return b->data;
}

void buffer_drop_front(struct buffer *b, size_t count) {
    assert(count <= b->len);
    b->len -= count;
    if (b->len && count) memmove(b->data, b->data + count, b->len);
}

void buffer_clear(struct buffer *b) {
    if (b->capacity > BUFFER_ALLOWANCE / 4) buffer_free(b);
    b->len = 0;
    b->failed = false;
}

void buffer_free(struct buffer *b) {
    struct buffer old = buffer_take(b);
    free(old.data);
    if (old.budget && old.is_owed) old.budget->owed -= old.capacity;
    if (old.budget && old.capacity) budget_release(old.budget, old.capacity);
}

struct buffer buffer_take(struct buffer *b) {
    struct buffer taken = *b;
    *b = (struct buffer){.budget = taken.budget, .is_owed = taken.is_owed};
    return taken;
}

void buffer_put_escaped(struct buffer *b, spw_span text, const char *kept) {
    for (const char *c = text.ptr; c != span_end(text); c++) {
        if (is_alnum(*c) || (*c && (strchr("-._~", *c) || strchr(kept, *c))))
            buffer_putc(b, *c);
        else
            buffer_printf(b, "%%%02X", (unsigned char)*c);
    }
}
