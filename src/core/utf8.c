#include "core/utf8.h"

size_t spw_utf8_encode(uint32_t code_point, char out[4]) {
    static const unsigned char lead[] = {0, 0x00, 0xC0, 0xE0, 0xF0};
    size_t length = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, code_point >>= 6)
        out[i] = (char)(0x80 | (code_point & 0x3F));
    out[0] = (char)(lead[length] | code_point);
    return length;
}

static bool is_blank(const char *at, size_t length) {
    const unsigned char *p = (const unsigned char *)at;
    if (length == 1) return p[0] <= ' ' || p[0] == 0x7F;
    if (length == 2) return p[0] == 0xC2 && p[1] < 0xA0; /* C1 controls */
    /* Line separators and direction overrides, U+2028 to U+202E. */
    return length == 3 && p[0] == 0xE2 && p[1] == 0x80 && p[2] >= 0xA8 && p[2] <= 0xAE;
}

size_t spw_utf8_line(spw_span text, char *out, size_t size) {
    size_t used = 0;
    bool gap = false;
    while (text.len) {
        size_t length = utf8_length(text.ptr, span_end(text));
        spw_span character = length ? span_first(text, length) : SPAN("?");
        text = span_after(text, character.len);
        if (is_blank(character.ptr, character.len)) {
            gap = used > 0;
            continue;
        }
        if (used + gap + character.len >= size) break;
        if (gap) out[used++] = ' ';
        for (size_t i = 0; i < character.len; i++) out[used++] = character.ptr[i];
        gap = false;
    }
    out[used] = '\0';
    return used;
}
