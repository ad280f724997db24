#include "base/base64.h"

static int sextet_of(char c) {
    if (is_letter(c)) return is_upper(c) ? c - 'A' : c - 'a' + 26;
    if (is_digit(c)) return c - '0' + 52;
    if (c == '+' || c == '-') return 62;
    return c == '/' || c == '_' ? 63 : -1;
}

bool is_base64(char c) { return sextet_of(c) >= 0; }

size_t base64_decode(spw_span text, char *out, size_t size) {
    size_t length = 0;
    uint32_t bits = 0;
    for (size_t i = 0, held = 0; i < text.len && length < size && is_base64(text.ptr[i]); i++) {
        bits = bits << 6 | (uint32_t)sextet_of(text.ptr[i]);
        held += 6;
        if (held < 8) continue;
        held -= 8;
        out[length++] = (char)(bits >> held);
    }
    return length;
}

bool base64_read(struct buffer *out, spw_span text) {
    while (span_ends_nocase(text, "=")) text.len--;
    size_t size = text.len * 3 / 4;
    if (!size || !buffer_reserve(out, size)) return true;
    size_t length = base64_decode(text, out->data + out->len, size);
    out->len += length;
    return length == size;
}

void base64_write(struct buffer *out, spw_span bytes, bool for_url) {
    const char *digits = for_url
                             ? "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
                             : "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (; bytes.len; bytes = span_after(bytes, 3)) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (i < bytes.len ? (unsigned char)bytes.ptr[i] : 0U);
        for (size_t i = 0; i < 4; i++) {
            if (i <= bytes.len)
                buffer_putc(out, digits[bits >> (18 - 6 * i) & 63]);
            else if (!for_url)
                buffer_putc(out, '=');
        }
    }
}
