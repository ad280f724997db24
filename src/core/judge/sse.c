#include "core/judge/sse.h"

/* Searches a stretch at a time, so that text without one of the two endings stays linear. */
static const char *line_end(const char *at, const char *end) {
    while (at < end) {
        size_t stretch = end - at < 1024 ? (size_t)(end - at) : 1024;
        const char *lf = memchr(at, '\n', stretch);
        const char *cr = memchr(at, '\r', lf ? (size_t)(lf - at) : stretch);
        if (cr || lf) return cr ? cr : lf;
        at += stretch;
    }
    return end;
}

size_t spw_sse_frame(spw_sse_scanner *scanner, spw_span text) {
    if (scanner->searched == text.len) return 0;
    const char *at = text.ptr + scanner->searched, *end = span_end(text);
    if (scanner->after_cr && *at == '\n') at++;
    scanner->after_cr = false;
    while (at < end) {
        const char *stop = *at == '\n' ? at : line_end(at, end);
        if (stop > at) scanner->in_line = true;
        if (stop == end) break;
        at = stop + 1;
        scanner->after_cr = *stop == '\r' && at == end;
        if (*stop == '\r' && at < end && *at == '\n') at++;
        if (!scanner->in_line) {
            scanner->searched = 0;
            return (size_t)(at - text.ptr);
        }
        scanner->in_line = false;
    }
    scanner->searched = text.len;
    return 0;
}

static bool next_field(spw_span *rest, spw_span *name, spw_span *value) {
    while (rest->len && (rest->ptr[0] == '\n' || rest->ptr[0] == '\r'))
        *rest = span_after(*rest, 1);
    if (!rest->len) return false;
    *value = span_between(rest->ptr, line_end(rest->ptr, span_end(*rest)));
    *rest = span_after(*rest, value->len);
    *value = span_without_bom(*value);
    *name = span_cut(value, ':');
    if (span_starts(*value, " ")) *value = span_after(*value, 1);
    return true;
}

spw_sse_event spw_sse_parse(spw_span frame) {
    spw_sse_event event = {0};
    spw_span name, value;
    while (next_field(&frame, &name, &value)) {
        /* Some servers report a failure in a field of its own, "error: {...}". */
        bool failure = span_is(name, "error");
        if (failure || span_is(name, "data")) {
            event.folded = event.data.ptr != NULL;
            event.data = span_or(event.data, value);
            if (failure) event.name = name;
        } else if (span_is(name, "event")) {
            event.name = span_trim(value);
        }
    }
    return event;
}

spw_span spw_sse_join(spw_span frame, char *out, size_t size) {
    size_t used = 0, lines = 0;
    spw_span name, value;
    while (next_field(&frame, &name, &value)) {
        if (!span_is(name, "data") && !span_is(name, "error")) continue;
        if (lines++ && used < size) out[used++] = '\n';
        value = span_first(value, size - used);
        memcpy(out + used, value.ptr, value.len);
        used += value.len;
    }
    return (spw_span){out, used};
}
