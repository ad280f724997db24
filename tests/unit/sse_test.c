#include "base/buffer.h"
#include "core/judge/sse.h"
#include "unit/check.h"

/* The events of `text`, as "name=data;", when it arrives `step` bytes at a time. */
static void expect_in_steps(spw_span text, size_t step, const char *events) {
    struct buffer seen = {0};
    spw_sse_scanner scanner = {0};
    size_t start = 0;
    for (size_t arrived = step; arrived < text.len + step; arrived += step) {
        for (size_t length;
             (length = spw_sse_frame(&scanner, span_after(span_first(text, arrived), start)));) {
            spw_span frame = span_first(span_after(text, start), length);
            start += length;
            char joined[64];
            spw_sse_event event = spw_sse_parse(frame);
            if (event.folded) event.data = spw_sse_join(frame, joined, sizeof joined);
            if (event.data.ptr)
                buffer_printf(&seen, "%.*s=%.*s;", SPAN_ARG(event.name), SPAN_ARG(event.data));
        }
    }
    assert_span(buffer_span(&seen), events);
    buffer_free(&seen);
}

static void expect(const char *text, const char *events) {
    for (size_t step = 1; step <= strlen(text); step++)
        expect_in_steps(span_of(text), step, events);
}

TEST(every_line_ending_gives_the_same_events) {
    expect("event: a\ndata: 1\n\ndata: 2\n\n", "a=1;=2;");
    expect("event: a\r\ndata: 1\r\n\r\ndata: 2\r\n\r\n", "a=1;=2;");
    expect("event: a\rdata: 1\r\rdata: 2\r\r", "a=1;=2;");
    expect("\xEF\xBB\xBF"
           "event:a\r\ndata:1\n\r\n\n\ndata: 2\r\r\n",
           "a=1;=2;");
}

TEST(comments_and_other_fields_carry_no_data) {
    expect(": hi\n\nid: 7\nretry: 5\n: x\ndata: 1\n\n", "=1;");
}
TEST(data_lines_are_joined) {
    expect("data: {\r\ndata:  1\r\n: x\r\ndata\r\ndata: }\r\n\r\n", "={\n 1\n\n};");
}
TEST(an_event_is_not_complete_before_its_blank_line) { expect("data: 1\n\ndata: 2\r\n", "=1;"); }

RUN(CASE(every_line_ending_gives_the_same_events), CASE(comments_and_other_fields_carry_no_data),
    CASE(data_lines_are_joined), CASE(an_event_is_not_complete_before_its_blank_line))
