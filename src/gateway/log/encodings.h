/* Seeing through the usual ways in which an error repeats a text. */
#ifndef SPILLWAY_GATEWAY_LOG_ENCODINGS_H
#define SPILLWAY_GATEWAY_LOG_ENCODINGS_H

#include "base/base64.h"
#include "core/span.h"

/* Takes one character off `*text`, which is not empty, and gives its bytes. It may be written as in
 * JSON (however often escaped), a URL, HTML or Python. */
size_t take_character(spw_span *text, char out[4]);

/* The run of base64 that `text` starts with, if it is long enough to hide something; else empty. */
spw_span base64_run(spw_span text);

#endif
