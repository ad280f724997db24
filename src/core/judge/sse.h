/* The framing of server-sent events, over bytes that the caller holds. */
#ifndef SPILLWAY_CORE_JUDGE_SSE_H
#define SPILLWAY_CORE_JUDGE_SSE_H

#include "core/span.h"

/* How far the search for an event's end has come, so that no byte is searched twice. */
typedef struct {
    size_t searched;
    bool in_line;  /* the current line is not empty */
    bool after_cr; /* a LF that comes next belongs to the line before */
} spw_sse_scanner;

typedef struct {
    spw_span name;
    spw_span data; /* absent in a comment. With `folded`, the first line only: see spw_sse_join. */
    bool folded;
} spw_sse_event;

/* The length of the first event in `text`, with its blank line; 0 if it is not complete. After 0,
 * call again with the same text grown at its end. Lines end in LF, CRLF or CR. */
size_t spw_sse_frame(spw_sse_scanner *scanner, spw_span text);

spw_sse_event spw_sse_parse(spw_span frame);

/* Join all data lines with LF, as far as they fit. `frame.len` bytes are always enough. */
spw_span spw_sse_join(spw_span frame, char *out, size_t size);

#endif
