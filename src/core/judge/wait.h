/* The wait that a provider states. Every result is in ms, and 0 for none: a wait that is
 * negative, past or longer than a year counts as not stated. */
#ifndef SPILLWAY_CORE_JUDGE_WAIT_H
#define SPILLWAY_CORE_JUDGE_WAIT_H

#include "core/span.h"

#include <spillway/classify.h>

typedef struct {
    const spw_header *items;
    size_t count;
} spw_headers;

static inline spw_span header_name(const spw_header *h) { return (spw_span){h->name, h->name_len}; }
static inline spw_span header_value(const spw_header *h) {
    return (spw_span){h->value, h->value_len};
}

/* Trimmed; absent if there is no such header. */
spw_span spw_header_value(spw_headers headers, spw_span name);

/* A whole value: seconds, a duration, a date, or a time since 1970 in seconds or ms. */
int64_t spw_wait_of_value(spw_span value, int64_t unix_ms);
int64_t spw_wait_of_millis(spw_span value);
int64_t spw_wait_of_retry_after(spw_headers headers, int64_t unix_ms);
/* The longest reset among the rate-limit buckets that are empty. */
int64_t spw_wait_of_buckets(spw_headers headers, int64_t unix_ms);
/* "Please try again in 1m20.5s." */
int64_t spw_wait_of_prose(spw_span text, int64_t unix_ms);

#endif
