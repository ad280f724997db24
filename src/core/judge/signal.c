#include "core/judge/signal.h"

#include "core/json/json.h"

static bool declares_error(const spw_envelope *e) {
    return spw_holds_error(e->error) || spw_json_is(e->type, "error") ||
           spw_json_is(e->object, "error") || spw_json_is(e->status, "failed") ||
           (e->base_resp.ptr && spw_json_integer(spw_json_get(e->base_resp, "status_code"), 0)) ||
           (e->feedback.ptr && spw_json_filled(spw_json_get(e->feedback, "blockReason")));
}

/* For JSON that is no answer: the bare {"code": 500, "msg": "..."} and its kin. */
static bool implies_error(const spw_envelope *e) {
    bool worded = json_is_string(e->message) || json_is_string(e->msg);
    return json_is_false(e->success) || spw_json_filled(e->detail) || spw_json_filled(e->errors) ||
           (worded && !json_is_true(e->success));
}

spw_signal spw_signal_of_answer(spw_span body) {
    spw_envelope e;
    body = span_without_bom(body);
    if (json_is_array(span_trim(body)) && spw_json_valid(body)) {
        bool error = spw_envelope_read(spw_json_first(body), &e) && declares_error(&e);
        return (spw_signal){.error = error, .hollow = !spw_json_first(body).ptr};
    }
    if (!spw_envelope_read(body, &e)) return (spw_signal){.unreadable = true};

    spw_signal signal = {.error = declares_error(&e), .usage = e.usage};
    for (spw_shape shape = SPW_SHAPE_NONE + 1; shape < SPW_SHAPE_COUNT && !signal.shape; shape++)
        if (spw_shapes[shape].read_answer(&e, &signal)) signal.shape = shape;
    if (!signal.shape) signal.hollow = spw_envelope_is_bare(body, &e);
    if (!signal.content) {
        signal.error |= signal.end == SPW_END_OVERFLOW;
        signal.hollow |= signal.end == SPW_END_ORDINARY && !spw_counts_output(signal.usage);
    }
    if (!signal.shape || signal.hollow) signal.error |= implies_error(&e);
    return signal;
}

spw_signal spw_signal_of_event(spw_span name, spw_span data) {
    spw_envelope e;
    data = span_trim(data);
    if (span_is(name, "error")) return (spw_signal){.error = true};
    if (!data.len || span_is(name, "ping")) return (spw_signal){0};
    if (span_is(data, "[DONE]")) return (spw_signal){.last = true};
    if (json_is_array(data)) return spw_signal_of_answer(data);
    if (!spw_envelope_read(data, &e)) return (spw_signal){.unreadable = !spw_json_valid(data)};

    spw_signal signal = {.error = declares_error(&e), .usage = e.usage};
    spw_span type = span_or(json_inner(e.type), name);
    for (spw_shape shape = SPW_SHAPE_NONE + 1; shape < SPW_SHAPE_COUNT && !signal.shape; shape++) {
        const spw_shape_readers *readers = &spw_shapes[shape];
        if (readers->read_event && readers->read_event(&e, type, &signal)) signal.shape = shape;
    }
    if (!signal.shape && !type.len) signal.error |= implies_error(&e);
    return signal;
}
