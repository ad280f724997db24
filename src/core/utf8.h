#ifndef SPILLWAY_CORE_UTF8_H
#define SPILLWAY_CORE_UTF8_H

#include "core/span.h"

#include <stdint.h>

/* The length of the well-formed character at `at`, which is before `end`; 0 if there is none. */
static inline size_t utf8_length(const char *at, const char *end) {
    const unsigned char *p = (const unsigned char *)at;
    if (p[0] < 0x80) return 1;
    size_t length = p[0] < 0xE0 ? 2 : p[0] < 0xF0 ? 3 : 4;
    if (p[0] < 0xC2 || p[0] > 0xF4 || (size_t)(end - at) < length) return 0;
    /* The second byte rules out overlong forms, surrogates and anything past U+10FFFF. */
    unsigned low = p[0] == 0xE0 ? 0xA0 : p[0] == 0xF0 ? 0x90 : 0x80;
    unsigned high = p[0] == 0xED ? 0x9F : p[0] == 0xF4 ? 0x8F : 0xBF;
    if (p[1] < low || p[1] > high) return 0;
    for (size_t i = 2; i < length; i++)
        if ((p[i] & 0xC0) != 0x80) return 0;
    return length;
}

size_t spw_utf8_encode(uint32_t code_point, char out[4]);

/* Copy `text` as one terminated line that is safe on a terminal: runs of white space and control
 * characters become one space, bad bytes become '?', and what does not fit is cut at a character.
 * `out` may be `text.ptr`. Returns the length. */
size_t spw_utf8_line(spw_span text, char *out, size_t size);

#endif
