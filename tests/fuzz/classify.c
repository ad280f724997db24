/* The input is a status, then "|name:value" for each header, a line break, and the body. */
#include "core/json/json.h"
#include "core/utf8.h"
#include "fuzz/fuzz.h"

#include <spillway/spillway.h>

FUZZ(input) {
    spw_span head = span_cut(&input, '\n');
    int status = (int)spw_json_integer(span_first(span_cut(&head, '|'), 4), 200);
    spw_header headers[8];
    size_t count = 0;
    while (head.len && count < COUNT_OF(headers)) {
        spw_span value = span_cut(&head, '|'), name = span_cut(&value, ':');
        headers[count++] = (spw_header){name.ptr, name.len, value.ptr, value.len};
    }
    spw_judgement judgement;
    spw_classify(&(spw_reply){status, headers, count, input.ptr, input.len, INT64_C(1767225600000)},
                 &judgement);
    REQUIRE(judgement.reason < SPW_REASON_COUNT && judgement.wait_ms >= 0);
    REQUIRE(judgement.reason != SPW_REASON_OK || status / 100 == 2);
    for (spw_span rest = span_of(judgement.message); rest.len;) {
        size_t length = utf8_length(rest.ptr, span_end(rest));
        REQUIRE(length && (unsigned char)*rest.ptr >= ' ');
        rest = span_after(rest, length);
    }
}
