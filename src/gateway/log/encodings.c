#include "gateway/log/encodings.h"
#include "core/json/json_string.h"
#include "core/utf8.h"

#define SHORTEST_BASE64 16
#define MAX_BACKSLASHES 8

static uint32_t digit_value(char c) {
    return (uint32_t)(is_digit(c) ? c - '0' : to_lower(c) - 'a' + 10);
}

/* `lead`, then from `least` to `most` digits. */
static bool take_number(spw_span *text, const char *lead, uint32_t base, size_t least, size_t most,
                        uint32_t *value) {
    if (!span_starts_nocase(*text, lead)) return false;
    spw_span digits = span_first(span_after(*text, strlen(lead)), most);
    size_t count = 0;
    for (*value = 0;
         count < digits.len && is_hex(digits.ptr[count]) && digit_value(digits.ptr[count]) < base;
         count++)
        *value = *value * base + digit_value(digits.ptr[count]);
    if (count >= least) *text = span_after(*text, strlen(lead) + count);
    return count >= least;
}

static bool take_entity(spw_span *text, uint32_t *value) {
    static const char *const names[] = {"&&amp;", "\"&quot;", "'&apos;", "<&lt;", ">&gt;"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!span_starts(*text, names[i] + 1)) continue;
        *value = (uint32_t)names[i][0];
        *text = span_after(*text, strlen(names[i] + 1));
        return true;
    }
    if (!take_number(text, "&#x", 16, 1, 5, value) && !take_number(text, "&#", 10, 1, 6, value))
        return false;
    if (span_starts(*text, ";")) *text = span_after(*text, 1);
    return true;
}

size_t take_character(spw_span *text, char out[4]) {
    uint32_t value = (unsigned char)text->ptr[0], low;
    if (value == '&' && take_entity(text, &low)) return spw_utf8_encode(low, out);
    for (int i = 0; i < MAX_BACKSLASHES && span_starts(*text, "\\\\"); i++)
        *text = span_after(*text, 1);
    if (value == '\\' && take_number(text, "\\u", 16, 4, 4, &value)) {
        if (value >> 10 == 0xD800 >> 10 && take_number(text, "\\u", 16, 4, 4, &low))
            value = 0x10000 + ((value & 0x3FF) << 10) + (low & 0x3FF);
        return spw_utf8_encode(value, out);
    }
    out[0] = text->ptr[0];
    if ((out[0] == '%' || out[0] == '\\') &&
        (take_number(text, "%25", 16, 2, 2, &value) || take_number(text, "%", 16, 2, 2, &value) ||
         take_number(text, "\\x", 16, 2, 2, &value))) {
        out[0] = (char)value;
        return 1;
    }
    if (out[0] == '\\' && text->len > 1) {
        *text = span_after(*text, 1);
        out[0] = (char)(strchr("nrt", text->ptr[0]) ? ' ' : text->ptr[0]);
    }
    *text = span_after(*text, 1);
    return 1;
}

spw_span base64_run(spw_span text) {
    size_t length = 0;
    while (length < text.len && is_base64(text.ptr[length])) length++;
    return span_first(text, length < SHORTEST_BASE64 ? 0 : length);
}
