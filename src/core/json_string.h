/* Finding the end of a JSON string, which is most of the work of reading a conversation. */
#ifndef SPILLWAY_CORE_JSON_STRING_H
#define SPILLWAY_CORE_JSON_STRING_H

/* `at` is just inside the opening quote. Returns the closing quote or, in a bad string, the first
 * byte that is wrong (`end` if the string never closes), which is never a quote. */
const char *spw_json_string_end(const char *at, const char *end);

#endif
