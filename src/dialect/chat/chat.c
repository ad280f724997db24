#include "dialect/chat/chat.h"

static void read_usage(struct usage *usage, spw_span object) {
    static const struct usage_fields fields = {
        "prompt_tokens", "completion_tokens", "prompt_tokens_details", "completion_tokens_details"};
    usage_read_totals(usage, &fields, object);
}

static bool wants_usage(const struct body *body) {
    return json_is_true(spw_json_get(body_field(body, "stream_options"), "include_usage"));
}

static void write_error_event(struct buffer *out, const struct api_error *error) {
    buffer_puts(out, "event: error\ndata: ");
    error_write_plain_body(out, error);
    buffer_puts(out, "\n\n");
}

static const struct codec codec = {chat_read_request,   chat_write_request, &chat_answer_reader,
                                   &chat_answer_writer, read_usage,         wants_usage};

const struct dialect chat_dialect = {
    .name = "chat",
    .client_prefix = "/v1",
    .endpoints = {[PURPOSE_ANSWER] = {"/chat/completions", .shape = SPW_SHAPE_CHAT},
                  [PURPOSE_EMBED] = {"/embeddings", .shape = SPW_SHAPE_EMBEDDINGS}},
    .model_in_body = true,
    .stream_in_body = true,
    .own_headers = "openai-beta",
    .framing = &sse_framing,
    .keep_alive = SSE_KEEP_ALIVE,
    .takes_comments = true,
    .errors = {error_write_plain_body, write_error_event, .overflow_words = OPENAI_OVERFLOW_WORDS},
    .editing = {"messages", ~(unsigned)QUIRK_ADAPTIVE_THINKING, NULL, chat_edit_conversation},
    .codec = &codec,
};
