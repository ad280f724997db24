#ifndef SPILLWAY_TESTS_FUZZ_H
#define SPILLWAY_TESTS_FUZZ_H

#include "base/buffer.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(holds)                                                                             \
    do {                                                                                           \
        if (!(holds)) {                                                                            \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #holds);                            \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define FUZZ(input)                                                                                \
    static void fuzz(spw_span);                                                                    \
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {                                 \
        fuzz((spw_span){(const char *)data, size});                                                \
        return 0;                                                                                  \
    }                                                                                              \
    static void fuzz(spw_span input) /* NOLINT(bugprone-macro-parentheses) */

#endif
