/* Reads one document a line, in hex. Prints "-" for one that is not JSON, and otherwise the
 * document rebuilt from what the reader yields. */
#include "base/json_write.h"
#include "core/json/json.h"

#include <stdio.h>

static void rebuild(struct buffer *out, spw_span value) {
    if (json_is_string(value)) {
        struct buffer text = {0};
        json_unescape(&text, json_inner(value));
        json_put_span(out, NULL, buffer_span(&text));
        buffer_free(&text);
        return;
    }
    if (!json_is_object(value) && !json_is_array(value)) {
        json_put_raw(out, NULL, value);
        return;
    }
    json_put_raw(out, NULL, span_first(value, 1));
    spw_json_cursor cursor = spw_json_open(value);
    spw_span key, item;
    while (spw_json_element(&cursor, &item)) rebuild(out, item);
    while (spw_json_member(&cursor, &key, &item)) {
        rebuild(out, key);
        buffer_putc(out, ':');
        rebuild(out, item);
    }
    buffer_add(out, span_after(value, value.len - 1));
}

static int digit(char c) { return is_digit(c) ? c - '0' : c - 'a' + 10; }

int main(void) {
    static char line[1 << 16];
    while (fgets(line, sizeof line, stdin)) {
        struct buffer text = {0}, out = {0};
        buffer_set_capacity(&text, strlen(line) / 2); /* exact, so that ASan sees any overrun */
        for (const char *at = line; is_alnum(*at); at += 2)
            buffer_putc(&text, (char)(digit(at[0]) * 16 + digit(at[1])));
        if (spw_json_valid(buffer_span(&text))) rebuild(&out, span_trim(buffer_span(&text)));
        puts(out.len ? buffer_text(&out) : "-");
        buffer_free(&text);
        buffer_free(&out);
    }
    return 0;
}
