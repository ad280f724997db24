#include "dialect/responses/responses.h"

static void read_usage(struct usage *usage, spw_span object) {
    static const struct usage_fields fields = {"input_tokens", "output_tokens",
                                               "input_tokens_details", "output_tokens_details"};
    usage_read_totals(usage, &fields, object);
}

static void write_error_event(struct buffer *out, const struct api_error *error) {
    /* The specification's flat form, beside the nested one that every SDK raises. */
    buffer_puts(out, "event: error\ndata: {\"type\":\"error\"");
    json_put_text(out, "code", error->code);
    json_put_span(out, "message", error->message);
    error_put_member(out, error);
    buffer_puts(
        out,
        "}\n\nevent: response.failed\ndata: {\"type\":\"response.failed\",\"response\":{"
        "\"id\":\"resp_spillway\",\"object\":\"response\",\"status\":\"failed\",\"output\":[]");
    error_put_member(out, error);
    buffer_puts(out, "}}\n\n");
}

static const struct codec codec = {.read_request = responses_read_request,
                                   .write_request = responses_write_request,
                                   .answer_reader = &responses_answer_reader,
                                   .answer_writer = &responses_answer_writer,
                                   .read_usage = read_usage};

const struct dialect responses_dialect = {
    .name = "responses",
    .client_prefix = "/v1",
    .endpoints = {[PURPOSE_ANSWER] = {"/responses", .shape = SPW_SHAPE_RESPONSES},
                  [PURPOSE_EMBED] = {"/embeddings", .shape = SPW_SHAPE_EMBEDDINGS}},
    .model_in_body = true,
    .stream_in_body = true,
    .beta_header = "openai-beta",
    .own_headers = "openai-beta",
    .framing = &sse_framing,
    .keep_alive = SSE_KEEP_ALIVE,
    .takes_comments = true,
    .errors = {error_write_plain_body, write_error_event, .overflow_words = OPENAI_OVERFLOW_WORDS,
               .rejection_code = "invalid_prompt", /* which stops codex from retrying */
               .overflow_is_an_event = true},
    .editing = {"input", QUIRK_NO_SAMPLING | QUIRK_NO_LATE_SYSTEM, responses_survey_seals,
                .edit_conversation = responses_edit_conversation, .has_system_field = true},
    .codec = &codec,
};
