#include "base/json_write.h"

#include "base/stretch.h"
#include "core/json/json.h"
#include "core/utf8.h"

void json_begin(struct buffer *out, spw_span key) {
    if (!buffer_reserve(out, key.len + 4) || !out->data) return;
    char *at = out->data + out->len, last = (char)(out->len ? at[-1] : '{');
    if (last != '{' && last != '[' && last != ':' && last != ',' && !is_space(last)) *at++ = ',';
    if (key.ptr) {
        *at++ = '"';
        at = (char *)memcpy(at, key.ptr, key.len) + key.len;
        *at++ = '"';
        *at++ = ':';
    }
    out->len = (size_t)(at - out->data);
}

void json_put_raw(struct buffer *out, const char *key, spw_span value) {
    if (!value.ptr) return;
    json_key(out, key);
    buffer_add(out, value);
}

void json_put_span(struct buffer *out, const char *key, spw_span text) {
    json_put(out, key, "\"");
    json_escape(out, text);
    buffer_putc(out, '"');
}

void json_put_text(struct buffer *out, const char *key, const char *text) {
    if (text)
        json_put_span(out, key, span_of(text));
    else
        json_put(out, key, "null");
}

void json_put_integer(struct buffer *out, const char *key, int64_t value) {
    json_key(out, key);
    if (value < 0) buffer_putc(out, '-');
    buffer_put_count(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Takes a stretch, or what comes before its first byte that is not printable ASCII. The text has
 * two stretches left, and `out` room for three. */
static char *escape_stretch(spw_span *text, char *out) {
    unsigned char flags[STRETCH];
    const char *first = text->ptr, *from = first, *to = first + STRETCH;
    for (int i = 0; i < STRETCH; i++)
        flags[i] =
            (unsigned char)((first[i] == '"') | (first[i] == '\\') | ((signed char)first[i] < ' '));
    for (uint64_t mask = stretch_mask(flags); mask; mask &= mask - 1) {
        const char *at = first + __builtin_ctzll(mask);
        if ((signed char)*at < ' ') {
            to = at;
            break;
        }
        out = stretch_copy(out, from, at);
        *out++ = '\\';
        from = at;
    }
    *text = span_between(to, span_end(*text));
    return stretch_copy(out, from, to);
}

/* Returns its length in `text`. `out` has room for any escape. */
static size_t escape_character(struct buffer *out, spw_span text) {
    unsigned char c = (unsigned char)text.ptr[0];
    size_t length = utf8_length(text.ptr, span_end(text));
    if (!length || (c < ' ' && c != '\n')) {
        buffer_printf(out, "\\u%04x", length ? c : 0xFFFDU);
        return 1;
    }
    if (c == '"' || c == '\\' || c == '\n') out->data[out->len++] = '\\';
    for (size_t i = 0; i < length; i++)
        out->data[out->len++] = (char)(c == '\n' ? 'n' : text.ptr[i]);
    return length;
}

void json_escape(struct buffer *out, spw_span text) {
    while (text.len && buffer_reserve(out, 3 * STRETCH)) {
        if (text.len >= 2 * STRETCH && (signed char)text.ptr[0] >= ' ')
            out->len = (size_t)(escape_stretch(&text, out->data + out->len) - out->data);
        else
            text = span_after(text, escape_character(out, text));
    }
}

void json_unescape(struct buffer *out, spw_span inner) {
    size_t most = inner.len;
    if (most && buffer_reserve(out, most))
        out->len += spw_json_unescape(&inner, out->data + out->len, most);
}
