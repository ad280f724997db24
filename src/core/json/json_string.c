#include "core/json/json_string.h"

#include "core/utf8.h"

const char *spw_json_string_end_scalar(const char *at, const char *end) {
    while (at < end) {
        unsigned char c = (unsigned char)*at;
        if (c == '"' || c < ' ') break;
        size_t length = c == '\\' ? json_escape_length(at, end) : utf8_length(at, end);
        if (length == 0) break;
        at += length;
    }
    return at;
}

const char *spw_json_string_end(const char *at, const char *end) {
#if defined(SPW_JSON_X86)
    return __builtin_cpu_supports("avx2") ? spw_json_string_end_avx2(at, end)
                                          : spw_json_string_end_sse2(at, end);
#elif defined(SPW_JSON_NEON)
    return spw_json_string_end_neon(at, end);
#else
    return spw_json_string_end_scalar(at, end);
#endif
}

size_t spw_json_unescape_blocks(spw_span *inner, size_t most, char *out) {
#if defined(SPW_JSON_X86)
    return __builtin_cpu_supports("avx2") ? spw_json_unescape_avx2(inner, most, out) : 0;
#elif defined(SPW_JSON_NEON)
    return spw_json_unescape_neon(inner, most, out);
#else
    (void)inner, (void)most, (void)out;
    return 0;
#endif
}
