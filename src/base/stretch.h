/* Copying text that has an escape every few bytes, without a mispredicted branch for each. The
 * caller flags the bytes of a stretch, in a loop that compilers vectorise, and steps through the
 * mask. Each run between two of them is one copy of a whole stretch, whose excess is overwritten.
 */
#ifndef SPILLWAY_BASE_STRETCH_H
#define SPILLWAY_BASE_STRETCH_H

#include <stdint.h>
#include <string.h>

#define STRETCH 32

/* Bit i is `flags[i]`, which is 0 or 1. */
static inline uint64_t stretch_mask(const unsigned char flags[STRETCH]) {
    uint64_t mask = 0;
    for (int i = 0; i < STRETCH; i += 8) {
        uint64_t eight;
        memcpy(&eight, flags + i, sizeof eight);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
        eight = __builtin_bswap64(eight);
#endif
        mask |= (eight * UINT64_C(0x0102040810204080) >> 56) << i;
    }
    return mask;
}

/* Reads and writes STRETCH bytes. Returns the end of the run in `out`. */
static inline char *stretch_copy(char *out, const char *from, const char *to) {
    memcpy(out, from, STRETCH);
    return out + (to - from);
}

#endif
