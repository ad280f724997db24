#include "dialect/body.h"

#include <stdio.h>

static bool refuse(char *problem, const char *cause) {
    snprintf(problem, BODY_PROBLEM_SIZE, "%s", cause);
    return false;
}

bool body_read(spw_span text, struct body *body, char problem[BODY_PROBLEM_SIZE]) {
    text = span_without_bom(text);
    *body = (struct body){.text = text};
    if (!span_trim(text).len) return refuse(problem, "the body is empty; send a JSON object");

    spw_json_cursor members = spw_json_open(text);
    spw_span key, value, stream = NO_SPAN;
    while (spw_json_member(&members, &key, &value)) {
        if (value.len > body->longest.len) body->longest = value;
        spw_span *field = spw_json_is(key, "model")    ? &body->model
                          : spw_json_is(key, "stream") ? &stream
                                                       : NULL;
        if (!field) continue;
        /* A provider might obey the other one. */
        if (field->ptr)
            return refuse(problem,
                          field == &stream ? "`stream` is repeated" : "`model` is repeated");
        *field = value;
    }
    if (!spw_json_close(&members)) {
        snprintf(problem, BODY_PROBLEM_SIZE, "the body is not a valid JSON object: %s at byte %zu",
                 members.problem, (size_t)(members.at - text.ptr));
        return false;
    }
    if (!body->model.ptr) return refuse(problem, "`model` is missing; it names the route");
    if (!json_is_string(body->model)) return refuse(problem, "`model` must be a string");
    body->stream = json_is_true(stream);
    if (stream.ptr && !body->stream && !json_is_false(stream) && !json_is_null(stream))
        return refuse(problem, "`stream` must be true or false");
    return true;
}

spw_json_cursor body_members(const struct body *body) {
    spw_json_cursor members = spw_json_open(body->text);
    members.checked = body->longest;
    return members;
}

spw_span body_field(const struct body *body, const char *name) {
    spw_json_cursor members = body_members(body);
    for (spw_span key, value; spw_json_member(&members, &key, &value);)
        if (json_key_is(key, name)) return json_is_null(value) ? NO_SPAN : value;
    return NO_SPAN;
}
