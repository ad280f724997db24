#include "base/json_write.h"

#include "core/json.h"
#include "core/utf8.h"

void json_key(struct buffer *out, const char *key) {
    char last = (char)(out->len ? out->data[out->len - 1] : '{');
    if (last != '{' && last != '[' && last != ':' && last != ',' && !is_space(last))
        buffer_putc(out, ',');
    if (!key) return;
    buffer_putc(out, '"');
    buffer_puts(out, key);
    buffer_add(out, SPAN("\":"));
}

void json_put(struct buffer *out, const char *key, const char *text) {
    json_put_raw(out, key, span_of(text));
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
    buffer_printf(out, "%lld", (long long)value);
}

void json_escape(struct buffer *out, spw_span text) {
    const char *run = text.ptr, *at = text.ptr, *end = span_end(text);
    while (at != end) {
        unsigned char c = (unsigned char)*at;
        size_t length = c < ' ' || c == '"' || c == '\\' ? 0 : utf8_length(at, end);
        at += length;
        if (length) continue;
        buffer_add(out, span_between(run, at));
        if (c == '"' || c == '\\' || c == '\n')
            buffer_add(out, (spw_span){(char[]){'\\', (char)(c == '\n' ? 'n' : c)}, 2});
        else
            buffer_printf(out, "\\u%04x", c < ' ' ? c : 0xFFFDU);
        run = ++at;
    }
    if (run != end) buffer_add(out, span_between(run, end));
}

void json_unescape(struct buffer *out, spw_span inner) {
    size_t most = inner.len;
    if (most && buffer_reserve(out, most))
        out->len += spw_json_unescape(&inner, out->data + out->len, most);
}
