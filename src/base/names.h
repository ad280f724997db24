/* The names of an enum's values, as people type and read them. */
#ifndef SPILLWAY_BASE_NAMES_H
#define SPILLWAY_BASE_NAMES_H

#include "core/span.h"

struct names {
    const char *const *of; /* by value */
    size_t count;
};

#define NAMES_OF(array) ((struct names){array, COUNT_OF(array)})

#endif
