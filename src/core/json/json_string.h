/* Finding the end of a JSON string, which is most of the work of reading a conversation. */
#ifndef SPILLWAY_CORE_JSON_JSON_STRING_H
#define SPILLWAY_CORE_JSON_JSON_STRING_H

#include "core/span.h"

/* `at` is just inside the opening quote. Returns the closing quote or, in a bad string, the first
 * byte that is wrong (`end` if the string never closes), which is never a quote. */
const char *spw_json_string_end(const char *at, const char *end);

/* The paths that it chooses from, which all give the same result. SPW_JSON_SCALAR turns off the
 * rest. */
const char *spw_json_string_end_scalar(const char *at, const char *end);
#if defined(__GNUC__) && defined(__x86_64__) && !defined(SPW_JSON_SCALAR)
#define SPW_JSON_X86
const char *spw_json_string_end_sse2(const char *at, const char *end);
const char *spw_json_string_end_avx2(const char *at, const char *end);
#elif defined(__GNUC__) && defined(__AARCH64EL__) && defined(__ARM_NEON) &&                        \
    !defined(SPW_JSON_SCALAR)
#define SPW_JSON_NEON
const char *spw_json_string_end_neon(const char *at, const char *end);
#endif

static inline bool is_hex(char c) {
    return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'f');
}

/* The length of the escape that starts at `at`; 0 if it is malformed. */
static inline size_t json_escape_length(const char *at, const char *end) {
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

#endif
