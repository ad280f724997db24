/* The classifier, called with text that is easy to write in C. */
#ifndef SPILLWAY_TESTS_JUDGE_H
#define SPILLWAY_TESTS_JUDGE_H

#include "unit/check.h"

#define NEW_YEAR_MS INT64_C(1767225600000) /* 2026-01-01T00:00:00Z */

/* `headers` is "name: value" lines, and ` stands for " in `body`. */
static inline spw_judgement judge(int status, const char *headers, const char *body) {
    spw_header items[16];
    size_t count = 0;
    for (spw_span rest = span_of(headers); rest.len;) {
        spw_span value = span_cut(&rest, '\n'), name = span_cut(&value, ':');
        items[count++] = (spw_header){name.ptr, name.len, value.ptr, value.len};
    }
    spw_judgement judgement;
    spw_span json = quoted(body);
    spw_classify(&(spw_reply){status, items, count, json.ptr, json.len, NEW_YEAR_MS}, &judgement);
    return judgement;
}

#define SAYS(words) "{`error`:{`message`:`" words "`}}"

#endif
