/* However a stream is split, it gives the same events. */
#include "core/judge/sse.h"
#include "core/judge/signal.h"
#include "fuzz/fuzz.h"

static struct buffer events_of(spw_span text, size_t step) {
    struct buffer seen = {0}, joined = {0};
    spw_sse_scanner scanner = {0};
    buffer_reserve(&joined, text.len + 1);
    for (size_t start = 0, arrived = step; arrived < text.len + step; arrived += step) {
        for (size_t length;
             (length = spw_sse_frame(&scanner, span_after(span_first(text, arrived), start)));) {
            spw_span frame = span_first(span_after(text, start), length);
            start += length;
            spw_sse_event event = spw_sse_parse(frame);
            if (event.folded) event.data = spw_sse_join(frame, joined.data, frame.len);
            if (!event.data.ptr) continue;
            spw_signal signal = spw_signal_of_event(event.name, event.data);
            buffer_printf(&seen, "%d %zu %zu ", signal.content, event.name.len, event.data.len);
            buffer_add(&seen, event.data);
        }
    }
    buffer_free(&joined);
    return seen;
}

FUZZ(input) {
    if (!input.len) return;
    struct buffer whole = events_of(input, input.len);
    for (size_t step = 1; step < 16; step += 2 + input.len % 11) {
        struct buffer split = events_of(input, step);
        REQUIRE(span_equal(buffer_span(&whole), buffer_span(&split)));
        buffer_free(&split);
    }
    buffer_free(&whole);
}
