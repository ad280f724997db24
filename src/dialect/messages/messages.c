#include "dialect/messages/messages.h"

/* Here the input leaves the cached tokens out. */
static void read_usage(struct usage *usage, spw_span object) {
    spw_span input, output, read, written;
    JSON_PICK(object, {"input_tokens", &input}, {"output_tokens", &output},
              {"cache_read_input_tokens", &read}, {"cache_creation_input_tokens", &written});
    int64_t uncached = usage->input - usage->cache_read - usage->cache_written;
    /* A later account of the input replaces the earlier, as after compaction. Some servers end on
     * zeros for all that they said before. */
    if (spw_json_integer(input, 0) > 0 || spw_json_integer(read, 0) > 0) {
        if (input.ptr) uncached = 0;
        if (read.ptr) usage->cache_read = 0;
        if (written.ptr) usage->cache_written = 0;
    }
    usage_take(&uncached, input);
    usage_take(&usage->cache_read, read);
    usage_take(&usage->cache_written, written);
    usage_take(&usage->output, output);
    usage->input = uncached + usage->cache_read + usage->cache_written;
}

static void write_error_body(struct buffer *out, const struct api_error *error) {
    buffer_puts(out, "{\"type\":\"error\"");
    error_put_member(out, error);
    buffer_putc(out, '}');
}

static void write_error_event(struct buffer *out, const struct api_error *error) {
    buffer_puts(out, "event: error\ndata: ");
    write_error_body(out, error);
    buffer_puts(out, "\n\n");
}

const struct codec messages_codec = {.read_request = messages_read_request,
                                     .write_request = messages_write_request,
                                     .answer_reader = &messages_answer_reader,
                                     .answer_writer = &messages_answer_writer,
                                     .read_usage = read_usage,
                                     .has_object_arguments = true};

const struct dialect messages_dialect = {
    .name = "messages",
    .client_prefix = "/v1",
    .endpoints = {[PURPOSE_ANSWER] = {"/messages", .shape = SPW_SHAPE_MESSAGES},
                  [PURPOSE_COUNT_TOKENS] = {"/messages/count_tokens",
                                            .shape = SPW_SHAPE_TOKEN_COUNT}},
    .model_in_body = true,
    .stream_in_body = true,
    .key_header = "x-api-key",
    .version_header = "anthropic-version",
    .usual_version = "2023-06-01",
    .beta_header = "anthropic-beta",
    .own_headers = "anthropic-version|anthropic-beta",
    .framing = &sse_framing,
    .keep_alive = SSE_KEEP_ALIVE,
    .takes_comments = true,
    /* Anthropic's SDKs wait for this event before they call a message whole. */
    .closing_event = "event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n",
    .errors = {write_error_body, write_error_event, .overflow_words = "prompt is too long",
               .too_large_type = "request_too_large"},
    .editing = MESSAGES_EDITING(0, messages_settle_thinking),
    .codec = &messages_codec,
};
