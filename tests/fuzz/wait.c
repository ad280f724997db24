/* No text gives a wait that is negative or longer than a year. */
#include "core/judge/wait.h"
#include "core/duration.h"
#include "fuzz/fuzz.h"

FUZZ(input) {
    const int64_t now_ms = INT64_C(1767225600000);
    const int64_t waits[] = {spw_wait_of_value(input, now_ms), spw_wait_of_millis(input),
                             spw_wait_of_prose(input, now_ms), spw_wait_of_value(input, INT64_MAX)};
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        REQUIRE(waits[i] >= 0 && waits[i] <= INT64_C(366) * 86400000);
    int64_t value = 0;
    spw_span rest = input;
    REQUIRE(spw_read_duration(&rest, &value) ? value >= 0 && rest.len < input.len
                                             : rest.len == input.len);
    REQUIRE(!spw_read_scaled(&input, INT64_C(1) << 32, &value) || value >= 0);
}
