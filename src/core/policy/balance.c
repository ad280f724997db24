/* Rendezvous hashing with weights, in integers so that every machine agrees. */
#include "core/hash.h"
#include "spillway/gate.h"

#define FRACTION_BITS 20

/* Of `draw` / 2^32, negated. Each squaring gives one more bit. */
static uint64_t minus_log2(uint32_t draw) {
    int whole = __builtin_clz(draw | 1);
    uint64_t x = (draw | 1) << whole, fraction = 0;
    for (int bit = 0; bit < FRACTION_BITS; bit++) {
        x = x * x >> 31;
        uint64_t carry = x >> 32;
        fraction = fraction << 1 | carry;
        x >>= carry;
    }
    return ((uint64_t)(whole + 1) << FRACTION_BITS) - fraction;
}

/* The least of exponential draws falls to each in proportion to its rate. */
uint64_t spw_balance_rank(uint64_t conversation, uint64_t member, int weight) {
    uint32_t draw = (uint32_t)hash_mix(hash_mix(0, conversation), member);
    return (minus_log2(draw) << 32) / (uint64_t)(weight > 0 ? weight : 1);
}
