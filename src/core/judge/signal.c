#include "core/judge/signal.h"

#include "core/json/json.h"

struct envelope {
    spw_span choices, usage, type, error, delta, message, response, item, block, status;
    spw_span content, output, data, candidates, input_tokens, feedback, base_resp;
    spw_span object, code, success, detail, errors, msg;
};

static bool read_envelope(spw_span text, struct envelope *e) {
    return JSON_PICK(text, {"choices", &e->choices}, {"usage", &e->usage}, {"type", &e->type},
                     {"object", &e->object}, {"error", &e->error}, {"delta", &e->delta},
                     {"message", &e->message}, {"response", &e->response}, {"item", &e->item},
                     {"content_block", &e->block}, {"status", &e->status}, {"content", &e->content},
                     {"output", &e->output}, {"data", &e->data}, {"candidates", &e->candidates},
                     {"input_tokens", &e->input_tokens}, {"promptFeedback", &e->feedback},
                     {"base_resp", &e->base_resp}, {"code", &e->code}, {"success", &e->success},
                     {"detail", &e->detail}, {"errors", &e->errors}, {"msg", &e->msg});
}

/* Some servers put {"code": 0, "message": ""} in the error field of every good reply. */
static bool holds_error(spw_span error) {
    if (!json_is_object(error)) return spw_json_filled(error) && !span_is(error, "0");
    spw_json_cursor members = spw_json_open(error);
    spw_span key, value;
    while (spw_json_member(&members, &key, &value))
        if (spw_json_filled(value) && !span_is(value, "0")) return true;
    return false;
}

static bool declares_error(const struct envelope *e) {
    return holds_error(e->error) || spw_json_is(e->type, "error") ||
           spw_json_is(e->object, "error") || spw_json_is(e->status, "failed") ||
           (e->base_resp.ptr && spw_json_integer(spw_json_get(e->base_resp, "status_code"), 0)) ||
           (e->feedback.ptr && spw_json_filled(spw_json_get(e->feedback, "blockReason")));
}

/* For JSON that is no answer: the bare {"code": 500, "msg": "..."} and its kin. */
static bool implies_error(const struct envelope *e) {
    bool worded = json_is_string(e->message) || json_is_string(e->msg);
    return json_is_false(e->success) || spw_json_filled(e->detail) || spw_json_filled(e->errors) ||
           (worded && !json_is_true(e->success));
}

static bool delta_has_content(spw_span delta) {
    spw_json_cursor members = spw_json_open(delta);
    spw_span key, value;
    while (spw_json_member(&members, &key, &value))
        if (spw_json_filled(value) &&
            span_in(json_inner(key), "content|reasoning_content|reasoning|tool_calls|refusal|"
                                     "reasoning_details|reasoning_text|function_call|audio|images"))
            return true;
    return false;
}

static void read_choices(spw_span choices, bool whole, spw_signal *signal) {
    spw_json_cursor cursor = spw_json_open(choices);
    spw_span choice, index, body, finish, error;
    signal->shape = SPW_SHAPE_CHAT;
    signal->hollow = whole;
    while (JSON_PICK_NEXT(&cursor, &choice, {"index", &index}, {whole ? "message" : "delta", &body},
                          {"finish_reason", &finish}, {"error", &error})) {
        uint32_t bit = UINT32_C(1) << (spw_json_integer(index, 0) & 31);
        if (json_is_object(body)) signal->hollow = false;
        if (holds_error(error) || spw_json_is(finish, "error")) signal->error = true;
        if (spw_json_filled(finish)) signal->finished |= bit;
        if (!whole && delta_has_content(body)) {
            signal->content = true;
            signal->continued |= bit;
        }
    }
}

spw_signal spw_signal_of_answer(spw_span body) {
    struct envelope e;
    body = span_without_bom(body);
    if (json_is_array(span_trim(body)) && spw_json_valid(body)) {
        bool error = read_envelope(spw_json_first(body), &e) && declares_error(&e);
        return (spw_signal){.error = error, .hollow = !spw_json_first(body).ptr};
    }
    if (!read_envelope(body, &e)) return (spw_signal){.unreadable = true};

    spw_signal signal = {.error = declares_error(&e), .usage = e.usage};
    if (json_is_array(e.choices)) {
        read_choices(e.choices, true, &signal);
    } else if (json_is_array(e.content)) {
        signal.shape = SPW_SHAPE_MESSAGES;
    } else if (json_is_array(e.output)) {
        signal.shape = SPW_SHAPE_RESPONSES;
    } else if (json_is_array(e.data)) {
        signal.shape = SPW_SHAPE_EMBEDDINGS;
        signal.hollow = !spw_json_filled(e.data);
    } else if (json_is_number(e.input_tokens)) {
        signal.shape = SPW_SHAPE_TOKEN_COUNT;
    } else if (json_is_array(e.candidates)) {
        signal.shape = SPW_SHAPE_GEMINI;
    } else {
        signal.hollow =
            !spw_json_filled(span_trim(body)) || spw_json_is(e.object, "chat.completion");
    }
    if (signal.shape == SPW_SHAPE_NONE || signal.hollow) signal.error |= implies_error(&e);
    return signal;
}

static void read_messages_event(spw_span type, const struct envelope *e, spw_signal *signal) {
    signal->shape = SPW_SHAPE_MESSAGES;
    if (span_is(type, "content_block_delta")) {
        spw_span text, thinking;
        JSON_PICK(e->delta, {"text", &text}, {"thinking", &thinking});
        signal->content = !span_is(span_or(text, thinking), "\"\"");
    } else if (span_is(type, "content_block_start")) {
        spw_span kind, text;
        JSON_PICK(e->block, {"type", &kind}, {"text", &text});
        signal->content = spw_json_filled(text) || !span_in(json_inner(kind), "text|thinking");
    } else if (span_is(type, "message_start")) {
        signal->usage = spw_json_get(e->message, "usage");
    } else if (span_is(type, "message_delta")) {
        signal->finished = spw_json_filled(spw_json_get(e->delta, "stop_reason"));
    } else if (span_is(type, "message_stop")) {
        signal->finished = signal->last = true;
    }
}

static void read_responses_event(spw_span type, const struct envelope *e, spw_signal *signal) {
    signal->shape = SPW_SHAPE_RESPONSES;
    if (span_ends_nocase(type, ".delta")) {
        signal->content = spw_json_filled(e->delta);
    } else if (span_is(type, "response.output_item.added")) {
        signal->content = !span_in(json_inner(spw_json_get(e->item, "type")), "message|reasoning");
    } else if (span_is(type, "response.failed")) {
        signal->error = true;
    } else if (span_in(type, "response.completed|response.incomplete|response.done")) {
        spw_span status;
        JSON_PICK(e->response, {"usage", &signal->usage}, {"status", &status});
        signal->error |= spw_json_is(status, "failed");
        signal->finished = signal->last = true;
    }
}

spw_signal spw_signal_of_event(spw_span name, spw_span data) {
    struct envelope e;
    data = span_trim(data);
    if (span_is(name, "error")) return (spw_signal){.error = true};
    if (!data.len || span_is(name, "ping")) return (spw_signal){0};
    if (span_is(data, "[DONE]")) return (spw_signal){.last = true};
    if (json_is_array(data)) return spw_signal_of_answer(data);
    if (!read_envelope(data, &e)) return (spw_signal){.unreadable = !spw_json_valid(data)};

    spw_signal signal = {.error = declares_error(&e), .usage = e.usage};
    spw_span type = span_or(json_inner(e.type), name);
    if (json_is_array(e.choices)) {
        read_choices(e.choices, false, &signal);
    } else if (span_starts(type, "response.")) {
        read_responses_event(type, &e, &signal);
    } else if (span_starts(type, "content_block_") || span_starts(type, "message_")) {
        read_messages_event(type, &e, &signal);
    } else if (json_is_array(e.candidates)) {
        signal.shape = SPW_SHAPE_GEMINI;
        signal.finished =
            spw_json_filled(spw_json_get(spw_json_first(e.candidates), "finishReason"));
    } else if (!type.len) {
        signal.error |= implies_error(&e);
    }
    return signal;
}
