#include "dialect/error.h"

#include "base/json_write.h"

struct api_error error_of_rejection(enum dialect dialect, spw_reason reason, const char *words,
                                    struct buffer *message) {
    struct api_error error = {.type = "invalid_request_error", .code = spw_reason_name(reason)};
    if (reason == SPW_REASON_CONTEXT_OVERFLOW) {
        error.code = "context_length_exceeded";
        buffer_puts(message, dialect == DIALECT_MESSAGES
                                 ? "prompt is too long"
                                 : "Your input exceeds the context window: this model's maximum "
                                   "context length is too small");
        if (words[0]) buffer_puts(message, ": ");
    } else if (reason == SPW_REASON_PAYLOAD_TOO_LARGE && dialect == DIALECT_MESSAGES) {
        error.type = "request_too_large";
    } else if (dialect == DIALECT_RESPONSES) {
        error.code = "invalid_prompt"; /* which stops codex from retrying */
    } else if (reason == SPW_REASON_CONTENT_POLICY) {
        error.code = "content_filter";
    }
    buffer_puts(message, words[0] || message->len ? words : "the provider rejected the request");
    error.message = buffer_span(message);
    return error;
}

static void put_error(struct buffer *out, const struct api_error *error) {
    json_put(out, "error", "{");
    json_put_text(out, "type", error->type ? error->type : "spillway_error");
    json_put_text(out, "code", error->code);
    json_put_span(out, "message", error->message);
    if (error->param) json_put_text(out, "param", error->param);
    json_put_raw(out, "targets", error->targets);
    buffer_putc(out, '}');
}

void error_write_body(struct buffer *out, enum dialect dialect, const struct api_error *error) {
    buffer_puts(out, dialect == DIALECT_MESSAGES ? "{\"type\":\"error\"" : "{");
    put_error(out, error);
    buffer_putc(out, '}');
}

void error_write_event(struct buffer *out, enum dialect dialect, const struct api_error *error) {
    buffer_puts(out, "event: error\ndata: {");
    if (dialect != DIALECT_CHAT) json_put_text(out, "type", "error");
    if (dialect == DIALECT_RESPONSES) {
        /* The specification's flat form, beside the nested one that every SDK raises. */
        json_put_text(out, "code", error->code);
        json_put_span(out, "message", error->message);
    }
    put_error(out, error);
    buffer_puts(out, "}\n\n");
    if (dialect != DIALECT_RESPONSES) return;
    buffer_puts(
        out,
        "event: response.failed\ndata: {\"type\":\"response.failed\",\"response\":{"
        "\"id\":\"resp_spillway\",\"object\":\"response\",\"status\":\"failed\",\"output\":[]");
    put_error(out, error);
    buffer_puts(out, "}}\n\n");
}
