/* What the vector paths of json_string.h share: reading a string 64 bytes at a time, as bit masks.
 * Dense escapes cost no branch. Only \u, other rare escapes and non-ASCII are checked one by one.
 */
#ifndef SPILLWAY_CORE_JSON_JSON_BLOCKS_H
#define SPILLWAY_CORE_JSON_JSON_BLOCKS_H

#include "core/json/json_string.h"
#include "core/utf8.h"

#define BLOCK 64
#define GLANCE 16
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

/* `plain_bytes` counts how many of GLANCE bytes come before a quote, a backslash or an unusual one.
 */
ALWAYS_INLINE const char *scan_blocks(const char *at, const char *end,
                                      struct masks (*masks_of)(const char *),
                                      size_t (*plain_bytes)(const char *)) {
    if (end - at >= GLANCE) {
        size_t plain = plain_bytes(at);
        at += plain;
        if (plain < GLANCE && *at == '"') return at; /* most keys end here */
    }
    const char *checked = at;
    uint64_t carry = 0;
    for (; end - at >= BLOCK; at += BLOCK) {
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
    for (size_t plain = GLANCE; plain == GLANCE && end - at >= GLANCE; at += plain)
        plain = plain_bytes(at);
    return spw_json_string_end_scalar(at, end);
}

#endif
