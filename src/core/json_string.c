#include "json_string.h"

#include "utf8.h"

static bool is_hex(char c) { return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'f'); }

/* The length of the escape that starts at `at`; 0 if it is malformed. */
static size_t escape_length(const char *at, const char *end) {
    if (end - at < 2) return 0;
    switch (at[1]) {
    case '"':
    case '\\':
    case '/':
    case 'b':
    case 'f':
    case 'n':
    case 'r':
    case 't': return 2;
    case 'u':
        return end - at >= 6 && is_hex(at[2]) && is_hex(at[3]) && is_hex(at[4]) && is_hex(at[5])
                   ? 6
                   : 0;
    default: return 0;
    }
}

const char *spw_json_string_end(const char *at, const char *end) {
    while (at < end) {
        unsigned char c = (unsigned char)*at;
        if (c == '"' || c < ' ') break;
        size_t length = c == '\\' ? escape_length(at, end) : utf8_length(at, end);
        if (length == 0) break;
        at += length;
    }
    return at;
}
