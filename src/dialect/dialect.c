#include "dialect/dialect.h"

#include <assert.h>

#define MODEL_PLACE SPAN("{model}")

#define DIALECT_ROW(name) &name##_dialect,
const struct dialect *const dialects[DIALECT_COUNT] = {DIALECTS(DIALECT_ROW)};

size_t dialect_index(const struct dialect *dialect) {
    size_t index = 0;
    while (index + 1 < DIALECT_COUNT && dialects[index] != dialect) index++;
    assert(dialects[index] == dialect);
    return index;
}

static bool path_matches(const char *template, spw_span path, spw_span *model) {
    if (!template) return false;
    spw_span whole = span_of(template), wanted = span_cut(&whole, '?');
    const char *place = span_find(wanted, MODEL_PLACE);
    if (!place) return span_equal(path, wanted);
    spw_span before = span_between(wanted.ptr, place);
    spw_span after = span_between(place + MODEL_PLACE.len, span_end(wanted));
    if (path.len <= before.len + after.len || !span_equal(span_first(path, before.len), before) ||
        !span_equal(span_after(path, path.len - after.len), after))
        return false;
    *model = span_between(path.ptr + before.len, span_end(path) - after.len);
    return true;
}

bool dialect_match(const struct dialect *dialect, spw_span path, struct asked_endpoint *asked) {
    for (enum purpose purpose = 0; purpose < PURPOSES; purpose++) {
        const struct endpoint *endpoint = &dialect->endpoints[purpose];
        *asked = (struct asked_endpoint){.dialect = dialect, .purpose = purpose};
        asked->stream = path_matches(endpoint->stream_path, path, &asked->model);
        if (asked->stream || path_matches(endpoint->path, path, &asked->model)) return true;
    }
    return false;
}

static bool matches_after(const struct dialect *dialect, const char *prefix, spw_span path,
                          struct asked_endpoint *asked) {
    return prefix && span_starts(path, prefix) &&
           dialect_match(dialect, span_after(path, strlen(prefix)), asked);
}

bool dialects_match(spw_span path, struct asked_endpoint *asked) {
    for (size_t i = 0; i < CLIENT_DIALECT_COUNT; i++)
        if (matches_after(dialects[i], dialects[i]->client_prefix, path, asked) ||
            matches_after(dialects[i], dialects[i]->other_prefix, path, asked))
            return true;
    return false;
}

const struct dialect *dialect_of_stranger(spw_span path, spw_headers headers) {
    for (size_t i = 0; i < CLIENT_DIALECT_COUNT; i++) {
        const char *header = dialects[i]->version_header;
        if (header && spw_header_value(headers, span_of(header)).ptr) return dialects[i];
    }
    for (size_t i = 0; i < CLIENT_DIALECT_COUNT; i++) {
        const char *prefix = dialects[i]->client_prefix;
        spw_span own = span_of(dialects[i]->endpoints[PURPOSE_ANSWER].path);
        own = span_cut(&own, '{');
        if (span_starts(path, prefix) &&
            span_equal(span_first(span_after(path, strlen(prefix)), own.len), own))
            return dialects[i];
    }
    return USUAL_DIALECT;
}

void dialect_write_path(struct buffer *url, const struct dialect *dialect, enum purpose purpose,
                        const char *model, bool stream) {
    const struct endpoint *endpoint = &dialect->endpoints[purpose];
    assert(endpoint->path);
    spw_span path =
        span_of(stream && endpoint->stream_path ? endpoint->stream_path : endpoint->path);
    const char *place = span_find(path, MODEL_PLACE);
    if (place) {
        buffer_add(url, span_between(path.ptr, place));
        /* Google's lists name a model with the folder that the path has already. */
        if (span_starts(span_of(model), "models/")) model += strlen("models/");
        buffer_put_escaped(url, span_of(model), dialect->kept_in_path ? dialect->kept_in_path : "");
        path = span_between(place + MODEL_PLACE.len, span_end(path));
    }
    buffer_add(url, path);
}
