/* What the values that the reader yields mean. */
#include "core/json/json.h"

#include "core/json/json_string.h"
#include "core/utf8.h"

bool spw_json_filled(spw_span value) {
    if (!value.len || json_is_null(value) || json_is_false(value)) return false;
    if (json_is_string(value)) return value.len > 2;
    if (json_is_object(value) || json_is_array(value))
        return span_trim(span_after(value, 1)).len > 1;
    return true;
}

static uint32_t read_hex4(const char *at) {
    uint32_t value = 0;
    for (int i = 0; i < 4; i++)
        value = value << 4 | (uint32_t)(is_digit(at[i]) ? at[i] - '0' : to_lower(at[i]) - 'a' + 10);
    return value;
}

/* `*rest` starts with a \u. */
static uint32_t take_escape(spw_span *rest) {
    uint32_t unit = read_hex4(rest->ptr + 2);
    *rest = span_after(*rest, 6);
    if (unit < 0xD800 || unit > 0xDFFF) return unit;
    uint32_t low = unit < 0xDC00 && span_starts(*rest, "\\u") ? read_hex4(rest->ptr + 2) : 0;
    if (low < 0xDC00 || low > 0xDFFF) return 0xFFFD;
    *rest = span_after(*rest, 6);
    return 0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00);
}

/* As far as a \u, and no further than the escape that holds byte `most`. */
static size_t unescape_simple(spw_span *inner, size_t most, char *out) {
    const char *at = inner->ptr, *end = at + most;
    size_t used = 0;
    for (; at < end && !(at[0] == '\\' && at[1] == 'u'); at++)
        out[used++] = (char)(*at == '\\' ? json_unescaped(*++at) : *at);
    *inner = span_between(at, span_end(*inner));
    return used;
}

size_t spw_json_unescape(spw_span *inner, char *out, size_t size) {
    size_t used = 0;
    while (inner->len && used < size) {
        size_t most = inner->len < size - used ? inner->len : size - used, written = 0;
        if (most >= JSON_BLOCK && !span_starts(*inner, "\\u"))
            written = spw_json_unescape_blocks(inner, most, out + used);
        if (!written) written = unescape_simple(inner, most, out + used);
        if (!written) {
            spw_span rest = *inner;
            char bytes[4];
            written = spw_utf8_encode(take_escape(&rest), bytes);
            if (written > size - used) break;
            memcpy(out + used, bytes, written);
            *inner = rest;
        }
        used += written;
    }
    return used;
}

bool spw_json_is(spw_span value, const char *text) {
    if (!json_is_string(value)) return false;
    spw_span inner = json_inner(value);
    size_t plain = 0;
    for (; plain < inner.len && inner.ptr[plain] != '\\'; plain++)
        if (inner.ptr[plain] != text[plain]) return false;
    if (plain == inner.len) return text[plain] == '\0';

    spw_span wanted = span_of(text + plain);
    for (inner = span_after(inner, plain); inner.len;) {
        char piece[16];
        size_t length = spw_json_unescape(&inner, piece, sizeof piece);
        if (!span_equal(span_first(wanted, length), (spw_span){piece, length})) return false;
        wanted = span_after(wanted, length);
    }
    return wanted.len == 0;
}

int64_t spw_json_integer(spw_span value, int64_t otherwise) {
    if (!json_is_number(value) || memchr(value.ptr, 'e', value.len) ||
        memchr(value.ptr, 'E', value.len))
        return otherwise;
    bool negative = value.ptr[0] == '-';
    int64_t whole = 0;
    for (size_t i = negative; i < value.len && is_digit(value.ptr[i]); i++)
        whole = whole > (INT64_MAX - 9) / 10 ? INT64_MAX : whole * 10 + (value.ptr[i] - '0');
    return negative ? -whole : whole;
}
