#include "core/json/json_string.h"

#ifdef SPW_JSON_X86
#include "core/json/json_blocks.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

/* As signed bytes, all that is not ASCII is below ' ' too. */
ALWAYS_INLINE __m128i unusual_16(__m128i bytes) {
    return _mm_cmpgt_epi8(_mm_set1_epi8(' '), bytes);
}
ALWAYS_INLINE __m128i equal_16(__m128i bytes, char c) {
    return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c));
}
ALWAYS_INLINE uint64_t bits_16(__m128i flags) { return (uint32_t)_mm_movemask_epi8(flags); }

ALWAYS_INLINE struct masks masks_sse2(const char *block) {
    struct masks m = {0};
#pragma GCC unroll 4
    for (int offset = 0; offset < JSON_BLOCK; offset += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)(block + offset));
        m.quotes |= bits_16(equal_16(bytes, '"')) << offset;
        m.backslashes |= bits_16(equal_16(bytes, '\\')) << offset;
        m.letters |= bits_16(equal_16(bytes, 'n') | equal_16(bytes, 't')) << offset;
        m.unusual |= bits_16(unusual_16(bytes)) << offset;
    }
    return m;
}

AVX2 ALWAYS_INLINE __m256i equal_32(__m256i bytes, char c) {
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(c));
}
AVX2 ALWAYS_INLINE uint64_t bits_32(__m256i flags) { return (uint32_t)_mm256_movemask_epi8(flags); }

AVX2 ALWAYS_INLINE struct masks masks_avx2(const char *block) {
    struct masks m = {0};
#pragma GCC unroll 2
    for (int offset = 0; offset < JSON_BLOCK; offset += 32) {
        __m256i bytes = _mm256_loadu_si256((const void *)(block + offset));
        m.quotes |= bits_32(equal_32(bytes, '"')) << offset;
        m.backslashes |= bits_32(equal_32(bytes, '\\')) << offset;
        m.letters |= bits_32(equal_32(bytes, 'n') | equal_32(bytes, 't')) << offset;
        m.unusual |= bits_32(_mm256_cmpgt_epi8(_mm256_set1_epi8(' '), bytes)) << offset;
    }
    return m;
}

const char *spw_json_string_end_sse2(const char *at, const char *end) {
    return scan_blocks(at, end, masks_sse2);
}

AVX2 const char *spw_json_string_end_avx2(const char *at, const char *end) {
    return scan_blocks(at, end, masks_avx2);
}

AVX2 ALWAYS_INLINE void gather(char *out, const char *from, const uint64_t *places) {
    _mm_storel_epi64((void *)out, _mm_shuffle_epi8(_mm_loadl_epi64((const void *)from),
                                                   _mm_loadl_epi64((const void *)places)));
}

AVX2 size_t spw_json_unescape_avx2(spw_span *inner, size_t most, char *out) {
    return unescape_blocks(inner, most, out, masks_avx2, gather);
}
#endif
