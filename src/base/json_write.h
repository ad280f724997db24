/* Writing JSON into a buffer. Commas place themselves, from the byte that came before. */
#ifndef SPILLWAY_BASE_JSON_WRITE_H
#define SPILLWAY_BASE_JSON_WRITE_H

#include "base/buffer.h"

#include <stdint.h>

void json_begin(struct buffer *out, spw_span key);
/* Starts a member, or an element if `key` is NULL. `key` needs no escaping. */
static inline void json_key(struct buffer *out, const char *key) { json_begin(out, span_of(key)); }
/* Starts a member or element whose value begins with `text`, such as "{" or "true". */
static inline void json_put(struct buffer *out, const char *key, const char *text) {
    json_key(out, key);
    buffer_puts(out, text);
}
/* `value` is JSON already. An absent one writes nothing. */
void json_put_raw(struct buffer *out, const char *key, spw_span value);
/* `text` is any bytes: those that are not UTF-8 become U+FFFD. */
void json_put_span(struct buffer *out, const char *key, spw_span text);
/* A NULL `text` writes null. */
void json_put_text(struct buffer *out, const char *key, const char *text);
void json_put_integer(struct buffer *out, const char *key, int64_t value);

/* The inside of a string, without its quotes. */
void json_escape(struct buffer *out, spw_span text);
/* The reverse, for the inside of a string that the reader has checked. */
void json_unescape(struct buffer *out, spw_span inner);

#endif
