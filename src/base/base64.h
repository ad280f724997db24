/* Base64, for the dialects, which are built without OpenSSL. Both alphabets are read. */
#ifndef SPILLWAY_BASE_BASE64_H
#define SPILLWAY_BASE_BASE64_H

#include "base/buffer.h"

bool is_base64(char c);
/* As much as fits, up to the first character that is no digit. Returns its length. */
size_t base64_decode(spw_span text, char *out, size_t size);
/* Adds the bytes. False if `text` holds anything but digits and their padding. */
bool base64_read(struct buffer *out, spw_span text);
/* `for_url` takes that alphabet, and leaves the padding out. */
void base64_write(struct buffer *out, spw_span bytes, bool for_url);

#endif
