/* Finding the end of a JSON string, which is most of the work of reading a conversation, and
 * unescaping one, which is most of the work of translating it. */
#ifndef SPILLWAY_CORE_JSON_JSON_STRING_H
#define SPILLWAY_CORE_JSON_JSON_STRING_H

#include "core/span.h"

#include <stdint.h>

/* `at` is just inside the opening quote. Returns the closing quote or, in a bad string, the first
 * byte that is wrong (`end` if the string never closes), which is never a quote. */
const char *spw_json_string_end(const char *at, const char *end);

/* Unescapes whole blocks from the first `most` bytes of a checked `*inner`, as far as a \u, and
 * advances it. `out` has room for `most`. Returns the bytes written: 0 without a vector path. */
size_t spw_json_unescape_blocks(spw_span *inner, size_t most, char *out);

#define JSON_BLOCK 64
#define JSON_GLANCE 16

/* The paths that they choose from, which all give the same result. SPW_JSON_SCALAR turns off the
 * rest. json_glance counts how many of JSON_GLANCE bytes come before a quote, a backslash, a
 * control character or one that is not ASCII. As signed bytes, those last two are all below ' '. */
const char *spw_json_string_end_scalar(const char *at, const char *end);
#if defined(__GNUC__) && defined(__x86_64__) && !defined(SPW_JSON_SCALAR)
#include <emmintrin.h>
#define SPW_JSON_X86
const char *spw_json_string_end_sse2(const char *at, const char *end);
const char *spw_json_string_end_avx2(const char *at, const char *end);
size_t spw_json_unescape_avx2(spw_span *inner, size_t most, char *out);

static inline size_t json_glance(const char *at) {
    __m128i bytes = _mm_loadu_si128((const void *)at);
    __m128i stops = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) |
                    _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')) |
                    _mm_cmpgt_epi8(_mm_set1_epi8(' '), bytes);
    return (size_t)__builtin_ctz((unsigned)_mm_movemask_epi8(stops) | 1U << JSON_GLANCE);
}
#elif defined(__GNUC__) && defined(__AARCH64EL__) && defined(__ARM_NEON) &&                        \
    !defined(SPW_JSON_SCALAR)
#include <arm_neon.h>
#define SPW_JSON_NEON
const char *spw_json_string_end_neon(const char *at, const char *end);
size_t spw_json_unescape_neon(spw_span *inner, size_t most, char *out);

static inline size_t json_glance(const char *at) {
    int8x16_t bytes = vld1q_s8((const int8_t *)at);
    uint8x16_t stops = vceqq_s8(bytes, vdupq_n_s8('"')) | vceqq_s8(bytes, vdupq_n_s8('\\')) |
                       vcltq_s8(bytes, vdupq_n_s8(' '));
    /* Narrowing leaves four bits for each byte. */
    uint64_t nibbles =
        vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(stops), 4)), 0);
    return nibbles ? (size_t)__builtin_ctzll(nibbles) / 4 : JSON_GLANCE;
}
#else
static inline size_t json_glance(const char *at) {
    size_t plain = 0;
    while (plain < JSON_GLANCE && at[plain] != '"' && at[plain] != '\\' &&
           (signed char)at[plain] >= ' ')
        plain++;
    return plain;
}
#endif

/* What a backslash and this letter stand for; 0 for 'u'. */
static inline char json_unescaped(char letter) {
    static const char meanings[128] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    return meanings[letter & 127];
}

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
