/* Any bytes are frames or are refused, and so is any inside of a frame whose checksums hold. */
#include "dialect/framing.h"
#include "fuzz/fuzz.h"

#include "core/judge/signal.h"

#include <zlib.h>

static void put_number(struct buffer *out, unsigned long number) {
    for (int shift = 24; shift >= 0; shift -= 8) buffer_putc(out, (char)(number >> shift));
}

static void put_checksum(struct buffer *out) {
    put_number(out, crc32_z(0, (unsigned char *)out->data, out->len));
}

static bool opens(spw_span frame) {
    struct buffer scratch = {0};
    spw_sse_event event;
    bool is_whole = event_stream_framing.open(frame, &scratch, &event);
    if (is_whole) spw_signal_of_event(event.name, event.data);
    buffer_free(&scratch);
    return is_whole;
}

FUZZ(input) {
    spw_sse_scanner scanner = {0};
    spw_span rest = input;
    for (size_t length; (length = event_stream_framing.measure(&scanner, rest));
         rest = span_after(rest, length)) {
        REQUIRE(length <= rest.len);
        opens(span_first(rest, length));
    }
    opens(rest);
    if (!input.len) return;

    /* The first byte is the length of the headers. */
    struct buffer frame = {0};
    put_number(&frame, input.len + 15);
    put_number(&frame, (unsigned char)input.ptr[0]);
    put_checksum(&frame);
    buffer_add(&frame, span_after(input, 1));
    put_checksum(&frame);
    REQUIRE(event_stream_framing.measure(&scanner, buffer_span(&frame)) == frame.len);
    REQUIRE(event_stream_framing.measure(&scanner,
                                         span_first(buffer_span(&frame), frame.len - 1)) == 0);
    opens(buffer_span(&frame));
    frame.data[input.len * 7 % frame.len] ^= 4;
    REQUIRE(!opens(buffer_span(&frame)));
    buffer_free(&frame);
}
