#include "core/judge/wait.h"

#include "core/duration.h"
#include "core/millis.h"

#define YEAR_MS (INT64_C(366) * 86400 * 1000)
#define YEAR_2001_MS INT64_C(1000000000000) /* any larger wait is really a point in time */

static int64_t plausible(int64_t ms) { return ms > 0 && ms <= YEAR_MS ? ms : 0; }

static int64_t wait_until(int64_t then_ms, int64_t unix_ms) {
    return unix_ms > 0 ? plausible(ms_until(then_ms, unix_ms)) : 0;
}

spw_span spw_header_value(spw_headers headers, spw_span name) {
    for (size_t i = 0; i < headers.count; i++) {
        const spw_header *header = &headers.items[i];
        if (span_equal_nocase(header_name(header), name)) return span_trim(header_value(header));
    }
    return NO_SPAN;
}

int64_t spw_wait_of_value(spw_span value, int64_t unix_ms) {
    int64_t ms;
    spw_span rest = value;
    if (spw_read_date(&rest, &ms)) return wait_until(ms, unix_ms);
    if (spw_read_duration(&rest, &ms)) return rest.len ? 0 : plausible(ms);
    if (!spw_read_scaled(&rest, 1000, &ms) || rest.len) return 0;
    if (ms < YEAR_2001_MS) return plausible(ms);
    return wait_until(ms / 1000 < YEAR_2001_MS ? ms : ms / 1000, unix_ms);
}

int64_t spw_wait_of_millis(spw_span value) {
    int64_t ms;
    return spw_read_scaled(&value, 1, &ms) && !value.len ? plausible(ms) : 0;
}

int64_t spw_wait_of_retry_after(spw_headers headers, int64_t unix_ms) {
    int64_t ms = spw_wait_of_millis(spw_header_value(headers, SPAN("retry-after-ms")));
    if (!ms) ms = spw_wait_of_millis(spw_header_value(headers, SPAN("x-ms-retry-after-ms")));
    if (!ms) ms = spw_wait_of_millis(spw_header_value(headers, SPAN("x-amz-retry-after")));
    return ms ? ms : spw_wait_of_value(spw_header_value(headers, SPAN("retry-after")), unix_ms);
}

/* The value of the header named `before`, `word` and `after`. */
static spw_span sibling(spw_headers headers, spw_span before, spw_span word, spw_span after) {
    char name[128];
    if (before.len + word.len + after.len > sizeof name) return NO_SPAN;
    memcpy(name, before.ptr, before.len);
    memcpy(name + before.len, word.ptr, word.len);
    memcpy(name + before.len + word.len, after.ptr, after.len);
    return spw_header_value(headers, (spw_span){name, before.len + word.len + after.len});
}

static bool bucket_is_empty(spw_headers headers, spw_span before, spw_span after) {
    int64_t amount;
    spw_span remaining = sibling(headers, before, SPAN("remaining"), after);
    if (remaining.ptr) return spw_read_scaled(&remaining, 1, &amount) && amount == 0;
    spw_span status = sibling(headers, before, SPAN("status"), after);
    if (status.ptr) return span_is_nocase(status, "rejected");
    spw_span used = sibling(headers, before, SPAN("used-percent"), SPAN(""));
    if (used.ptr) return spw_read_scaled(&used, 1, &amount) && amount >= 100;
    /* With one unnamed bucket and no count, the refusal itself says that it is empty. */
    return !after.len && span_in(before, "x-ratelimit-|ratelimit-|x-rate-limit-");
}

int64_t spw_wait_of_buckets(spw_headers headers, int64_t unix_ms) {
    int64_t longest = 0;
    for (size_t i = 0; i < headers.count; i++) {
        spw_span name = header_name(&headers.items[i]);
        size_t at = 0;
        while (at < name.len && !span_starts_nocase(span_after(name, at), "-reset")) at++;
        if (at == name.len ||
            !bucket_is_empty(headers, span_first(name, at + 1), span_after(name, at + 6)))
            continue;
        longest = ms_max(longest, spw_wait_of_value(spw_header_value(headers, name), unix_ms));
    }
    return longest;
}

static bool skip_one_of(spw_span *text, const char *list) {
    for (spw_span rest = span_of(list); rest.len;) {
        spw_span phrase = span_cut(&rest, '|');
        if (!span_equal_nocase(span_first(*text, phrase.len), phrase)) continue;
        *text = span_after(*text, phrase.len);
        return true;
    }
    return false;
}

static int64_t wait_after_cue(spw_span text, int64_t unix_ms) {
    int64_t ms;
    if (!skip_one_of(&text, "again in|again after|again at|retry in|retry after|retry-after|"
                            "retry at|retrying in|resets in|resets after|resets at|reset in|"
                            "reset after|reset at|available in|available at|refreshes in|wait"))
        return 0;
    while (skip_one_of(&text, " |:|~|for |about |around |approximately |at least |another ")) {
    }
    if (spw_read_date(&text, &ms)) return wait_until(ms, unix_ms);
    return spw_read_duration(&text, &ms) ? plausible(ms) : 0;
}

/* Chinese puts its cue after the duration: "请 30 秒后重试". */
static int64_t wait_before_cue(spw_span text) {
    int64_t ms;
    if (!spw_read_duration(&text, &ms)) return 0;
    while (skip_one_of(&text, " |钟|之|以")) {
    }
    return skip_one_of(&text, "后|後") ? plausible(ms) : 0;
}

int64_t spw_wait_of_prose(spw_span text, int64_t unix_ms) {
    for (size_t i = 0; i < text.len; i++) {
        if (i > 0 && (is_alnum(text.ptr[i - 1]) || text.ptr[i - 1] == '-')) continue;
        spw_span rest = span_after(text, i);
        int64_t ms = 0;
        if (is_digit(*rest.ptr)) ms = wait_before_cue(rest);
        if (is_letter(*rest.ptr)) ms = wait_after_cue(rest, unix_ms);
        if (ms) return ms;
    }
    return 0;
}
