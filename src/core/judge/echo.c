#include "core/judge/echo.h"

#include "core/json/json.h"

#define LONGEST_ECHO 128

/* In place. Returns the new length. */
static size_t keep_letters(char *text, size_t length) {
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        char c = text[i];
        text[kept] = to_lower(c);
        kept += is_alnum(c) || (unsigned char)c >= 0x80;
    }
    return kept;
}

bool spw_request_holds(spw_span request, spw_span words) {
    char wanted[LONGEST_ECHO], window[4096];
    words = span_first(words, sizeof wanted);
    if (words.len) memcpy(wanted, words.ptr, words.len);
    spw_span needle = {wanted, keep_letters(wanted, words.len)};
    for (size_t held = 0; request.len && needle.len;) {
        held += keep_letters(window + held,
                             spw_json_unescape(&request, window + held, sizeof window - held));
        if (span_find((spw_span){window, held}, needle)) return true;
        if (held <= needle.len) continue;
        memmove(window, window + held - needle.len, needle.len);
        held = needle.len;
    }
    return false;
}
