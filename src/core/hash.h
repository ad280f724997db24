/* Mixing numbers into a hash. */
#ifndef SPILLWAY_CORE_HASH_H
#define SPILLWAY_CORE_HASH_H

#include <stdint.h>

/* SplitMix64's finish. Small or alike values, such as clients 1, 2 and 3, give unrelated results.
 */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
    uint64_t x = hash + value + UINT64_C(0x9E3779B97F4A7C15);
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}

#endif
