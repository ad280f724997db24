/* What the C tests share. */
#ifndef SPILLWAY_TESTS_CHECK_H
#define SPILLWAY_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/span.h"

#include <spillway/spillway.h>
#include <stdio.h>
#include <stdlib.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE(name) cmocka_unit_test(name)
#define RUN(...)                                                                                   \
    int main(void) {                                                                               \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, NULL, NULL);                                          \
    }

#define assert_span(span, text)                                                                    \
    do {                                                                                           \
        spw_span got = (span);                                                                     \
        if (!span_is(got, text)) fail_msg("got <%.*s>, not <%s>", SPAN_ARG(got), text);            \
    } while (0)

/* `text` with each ` as a double quote. It lasts for the next few calls. */
static inline spw_span quoted(const char *text) {
    static char copies[8][16384];
    static size_t turn;
    char *copy = copies[turn++ % COUNT_OF(copies)];
    size_t length = strlen(text);
    assert_true(length < sizeof copies[0]);
    for (size_t i = 0; i <= length; i++) copy[i] = (char)(text[i] == '`' ? '"' : text[i]);
    return (spw_span){copy, length};
}

/* SplitMix64: the same numbers for a seed on every machine. */
static inline int roll(uint64_t *seed, int below) {
    uint64_t x = *seed += UINT64_C(0x9E3779B97F4A7C15);
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return (int)((x ^ x >> 31) % (uint64_t)below);
}

#endif
