#ifndef SPILLWAY_TESTS_JSON_PATHS_H
#define SPILLWAY_TESTS_JSON_PATHS_H

#include "core/json/json_string.h"

/* Whether every path that this processor can run agrees with the scalar one. */
static inline bool json_paths_agree(spw_span text) {
    const char *at = text.ptr, *end = span_end(text),
               *expected = spw_json_string_end_scalar(at, end);
#if defined(SPW_JSON_X86)
    if (spw_json_string_end_sse2(at, end) != expected) return false;
#endif
    return spw_json_string_end(at, end) == expected;
}

#endif
