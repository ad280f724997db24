/* "Did you mean ...?" Feed it every candidate, then read `best`. */
#ifndef SPILLWAY_BASE_SUGGEST_H
#define SPILLWAY_BASE_SUGGEST_H

#include "core/span.h"

struct suggestion {
    spw_span typed;
    spw_span best; /* absent unless a candidate is near enough to be a slip */
    size_t distance;
};

void suggest_consider(struct suggestion *suggestion, spw_span candidate);
/* The nearest word of a list such as "a|b|c". */
spw_span suggest_from(spw_span typed, const char *list);

#endif
