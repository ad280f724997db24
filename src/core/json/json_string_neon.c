#include "core/json/json_string.h"

#ifdef SPW_JSON_NEON
#include "core/json/json_blocks.h"

/* As signed bytes, all that is not ASCII is below ' ' too. */
ALWAYS_INLINE uint8x16_t unusual(uint8x16_t bytes) {
    return vcltq_s8(vreinterpretq_s8_u8(bytes), vdupq_n_s8(' '));
}
ALWAYS_INLINE uint8x16_t equal(uint8x16_t bytes, uint8_t c) {
    return vceqq_u8(bytes, vdupq_n_u8(c));
}

/* NEON cannot gather a bit from each byte, so each keeps its own bit, and neighbours are added up.
 */
ALWAYS_INLINE uint64_t bits_of(const uint8x16_t flags[4]) {
    const uint8x16_t own = vreinterpretq_u8_u64(vdupq_n_u64(UINT64_C(0x8040201008040201)));
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(flags[0] & own, flags[1] & own),
                                vpaddq_u8(flags[2] & own, flags[3] & own));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

ALWAYS_INLINE struct masks masks_neon(const char *block) {
    uint8x16_t quotes[4], backslashes[4], letters[4], others[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        uint8x16_t bytes = vld1q_u8((const uint8_t *)block + 16 * i);
        quotes[i] = equal(bytes, '"');
        backslashes[i] = equal(bytes, '\\');
        letters[i] = equal(bytes, 'n') | equal(bytes, 't');
        others[i] = unusual(bytes);
    }
    return (struct masks){bits_of(quotes), bits_of(backslashes), bits_of(letters), bits_of(others)};
}

const char *spw_json_string_end_neon(const char *at, const char *end) {
    return scan_blocks(at, end, masks_neon);
}

ALWAYS_INLINE void gather(char *out, const char *from, const uint64_t *places) {
    vst1_u8((uint8_t *)out, vtbl1_u8(vld1_u8((const uint8_t *)from), vcreate_u8(*places)));
}

size_t spw_json_unescape_neon(spw_span *inner, size_t most, char *out) {
    return unescape_blocks(inner, most, out, masks_neon, gather);
}
#endif
