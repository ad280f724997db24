/* What the vector paths of json_string.h share: reading a string 64 bytes at a time, as bit masks.
 * Dense escapes cost no branch. Only \u, other rare escapes and non-ASCII are checked one by one.
 */
#ifndef SPILLWAY_CORE_JSON_JSON_BLOCKS_H
#define SPILLWAY_CORE_JSON_JSON_BLOCKS_H

#include "core/json/json_string.h"
#include "core/utf8.h"

#define ODD_BITS UINT64_C(0xAAAAAAAAAAAAAAAA)
/* So that each path's own instructions end up inside the loop. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A bit for each byte of a block. */
struct masks {
    uint64_t quotes, backslashes;
    uint64_t letters; /* n and t, the usual ones after a backslash */
    uint64_t unusual; /* control characters, and all that is not ASCII */
};

/* The bytes that follow an escaping backslash. `*carry` is 1 if the next block starts with one.
 * The subtraction runs through each row of backslashes, and flips its bits if it starts on an even
 * one. */
ALWAYS_INLINE uint64_t find_escaped(uint64_t backslashes, uint64_t *carry) {
    uint64_t starters = backslashes & ~*carry;
    uint64_t marks = ((starters << 1 | ODD_BITS) - starters) ^ ODD_BITS;
    uint64_t escaped = marks ^ (backslashes | *carry);
    *carry = (marks & backslashes) >> 63;
    return escaped;
}

/* The first wrong byte among `suspects`, or NULL. `*checked` is the end of the latest character. */
ALWAYS_INLINE const char *check_suspects(const char *block, const char *end, uint64_t suspects,
                                         uint64_t escaped, const char **checked) {
    for (; suspects; suspects &= suspects - 1) {
        int place = __builtin_ctzll(suspects);
        const char *at = block + place;
        if (at < *checked) continue;
        if (escaped >> place & 1) {
            if (!json_escape_length(at - 1, end)) return at - 1;
            continue;
        }
        size_t length = (unsigned char)*at < ' ' ? 0 : utf8_length(at, end);
        if (!length) return at;
        *checked = at + length;
    }
    return NULL;
}

ALWAYS_INLINE const char *scan_blocks(const char *at, const char *end,
                                      struct masks (*masks_of)(const char *)) {
    const char *checked = at;
    uint64_t carry = 0;
    for (; end - at >= JSON_BLOCK; at += JSON_BLOCK) {
        struct masks m = masks_of(at);
        uint64_t escaped = find_escaped(m.backslashes, &carry);
        uint64_t closing = m.quotes & ~escaped;
        uint64_t suspects = m.unusual | (escaped & ~(m.letters | m.quotes | m.backslashes));
        if (!(closing | suspects)) continue;
        const char *wrong =
            check_suspects(at, end, suspects & (closing ^ (closing - 1)), escaped, &checked);
        if (wrong) return wrong;
        if (closing) return at + __builtin_ctzll(closing);
    }
    at = checked > at ? checked : at - carry;
    for (size_t plain = JSON_GLANCE; plain == JSON_GLANCE && end - at >= JSON_GLANCE; at += plain)
        plain = json_glance(at);
    return spw_json_string_end_scalar(at, end);
}

/* For each set of eight bits, the places of those that are 0: a byte for each, the lowest first. */
#define KEEP(bits, i, later)                                                                       \
    ((later) << (~(bits) >> (i)&1) * 8 | (uint64_t)(~(bits) >> (i)&1) * (i))
#define KEPT(b)                                                                                    \
    KEEP(b, 0, KEEP(b, 1, KEEP(b, 2, KEEP(b, 3, KEEP(b, 4, KEEP(b, 5, KEEP(b, 6, UINT64_C(7))))))))
#define KEPT_4(b) KEPT(b), KEPT((b) + 1), KEPT((b) + 2), KEPT((b) + 3)
#define KEPT_16(b) KEPT_4(b), KEPT_4((b) + 4), KEPT_4((b) + 8), KEPT_4((b) + 12)
#define KEPT_64(b) KEPT_16(b), KEPT_16((b) + 16), KEPT_16((b) + 32), KEPT_16((b) + 48)
static const uint64_t kept_places[256] = {KEPT_64(0U), KEPT_64(64U), KEPT_64(128U), KEPT_64(192U)};

/* Copies each block without its escaping backslashes, and then mends the letters that followed
 * them. `gather` writes eight bytes, taken from the given places among eight. */
ALWAYS_INLINE size_t unescape_blocks(spw_span *inner, size_t most, char *out,
                                     struct masks (*masks_of)(const char *),
                                     void (*gather)(char *out, const char *from,
                                                    const uint64_t *places)) {
    const char *at = inner->ptr, *end = at + most;
    size_t used = 0;
    uint64_t carry = 0;
    for (; end - at >= JSON_BLOCK; at += JSON_BLOCK) {
        struct masks m = masks_of(at);
        uint64_t escaped = find_escaped(m.backslashes, &carry), gone = m.backslashes & ~escaped;
        char *block = out + used;
#pragma GCC unroll 8
        for (int i = 0; i < JSON_BLOCK; i += 8) {
            gather(out + used, at + i, &kept_places[gone >> i & 255]);
            used += (size_t)(8 - __builtin_popcountll(gone >> i & 255));
        }
        for (uint64_t letters = escaped & ~(m.quotes | m.backslashes); letters;
             letters &= letters - 1) {
            int place = __builtin_ctzll(letters);
            char *letter = block + __builtin_popcountll(~gone & ((UINT64_C(1) << place) - 1));
            if (at[place] == 'u') {
                *inner = span_between(at + place - 1, span_end(*inner));
                return (size_t)(letter - out);
            }
            *letter = json_unescaped(at[place]);
        }
    }
    *inner = span_between(at - carry, span_end(*inner));
    return used;
}

#endif
