/* Time arithmetic that saturates, so that no clock or stated wait can overflow it. */
#ifndef SPILLWAY_CORE_MILLIS_H
#define SPILLWAY_CORE_MILLIS_H

#include <stddef.h>
#include <stdint.h>

#define SPW_LONG_AGO INT64_MIN
#define SPW_DURATION_TEXT_SIZE 32

static inline int64_t ms_add(int64_t a, int64_t b) {
    if (b > 0 && a > INT64_MAX - b) return INT64_MAX;
    if (b < 0 && a < INT64_MIN - b) return INT64_MIN;
    return a + b;
}

/* From `now` to `then`, or 0 if that has passed. */
static inline int64_t ms_until(int64_t then, int64_t now) {
    if (then <= now) return 0;
    uint64_t gap = (uint64_t)then - (uint64_t)now;
    return gap > INT64_MAX ? INT64_MAX : (int64_t)gap;
}

static inline int64_t ms_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t ms_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t ms_ceil_seconds(int64_t ms) { return ms / 1000 + (ms % 1000 > 0); }

/* A wait as Retry-After gives it: from 1 s, and up to 60 s, since one SDK takes more for no wait at
 * all. A few ms are not worth a second, as a resend that is early waits. */
static inline int ms_retry_after_seconds(int64_t ms) {
    return (int)ms_max(1, ms_min(ms_ceil_seconds(ms - 100), 60));
}

/* A duration for a person: "174 ms", "1.5 s", "60 s", "5 min", "1.5 h". */
typedef struct {
    char text[SPW_DURATION_TEXT_SIZE];
} spw_duration_text;
spw_duration_text spw_duration_format(int64_t ms);

#endif
