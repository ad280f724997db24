/* Seeing through the usual ways in which an error repeats a text. */
#ifndef SPILLWAY_GATEWAY_LOG_ENCODINGS_H
#define SPILLWAY_GATEWAY_LOG_ENCODINGS_H

#include "core/span.h"

/* Takes one character off `*text`, which is not empty, and gives its bytes. It may be written as in
 * JSON (however often escaped), a URL, HTML or Python. */
size_t take_character(spw_span *text, char out[4]);
bool is_base64(char c);
/* The run of base64 that `text` starts with, if it is long enough to hide something; else empty. */
spw_span base64_run(spw_span text);
/* As much as fits. Returns its length. */
size_t base64_decode(spw_span run, char *out, size_t size);

#endif
