/* Messages as Bedrock's Invoke and Vertex's rawPredict carry it. */
#include "base/json_write.h"
#include "dialect/edit/tailor.h"
#include "dialect/messages/messages.h"

/* A flag that a cloud does not know fails the request, and Bedrock does not say which it was. */
#define KNOWN_BETAS                                                                                \
    "claude-code-|interleaved-thinking-|context-1m-|context-management-|compact-|effort-|"         \
    "output-128k-|structured-outputs-|computer-use-|fine-grained-tool-streaming-|"                 \
    "token-efficient-tools-2025|tool-search-tool-|tool-examples-"

/* Each cloud has a name of its own for Anthropic's first version, and takes later ones as they are.
 */
static void put_version(struct outline *outline, const struct fitting *fitting) {
    struct buffer version = {0};
    if (outline_find(outline, "anthropic_version")) return;
    bool is_later = fitting->version.len &&
                    !span_is(fitting->version, messages_dialect.usual_version) &&
                    !fitting_uses(fitting, QUIRK_CLOUD_VERSION);
    json_put_span(&version, NULL,
                  is_later ? fitting->version : span_of(fitting->dialect->usual_version));
    outline_set(outline, SPAN("\"anthropic_version\""), &version);
}

static void settle(struct outline *outline, const struct fitting *fitting) {
    messages_settle_thinking(outline, fitting);
    put_version(outline, fitting);
    /* Only blocks take a mark for caching there. */
    outline->last_mark = outline_value(outline, "cache_control");
    outline_remove(outline, "cache_control");
}

static void settle_with_betas(struct outline *outline, const struct fitting *fitting) {
    struct buffer list = {0};
    settle(outline, fitting);
    if (!fitting->betas.len || outline_find(outline, "anthropic_beta")) return;
    buffer_putc(&list, '[');
    for (spw_span rest = fitting->betas; rest.len;)
        json_put_span(&list, NULL, span_trim(span_cut(&rest, ',')));
    buffer_putc(&list, ']');
    outline_set(outline, SPAN("\"anthropic_beta\""), &list);
}

const struct dialect bedrock_dialect = {
    .name = "bedrock",
    .hosted = &messages_dialect,
    .endpoints = {[PURPOSE_ANSWER] = {"/model/{model}/invoke",
                                      "/model/{model}/invoke-with-response-stream",
                                      SPW_SHAPE_MESSAGES}},
    .usual_version = "bedrock-2023-05-31",
    .beta_header = "anthropic-beta",
    .known_betas = KNOWN_BETAS,
    .own_headers = "anthropic-beta",
    .framing = &event_stream_framing,
    .editing = MESSAGES_EDITING(QUIRK_CLOUD_VERSION, settle_with_betas),
    .codec = &messages_codec,
};

const struct dialect vertex_dialect = {
    .name = "vertex",
    .hosted = &messages_dialect,
    .endpoints = {[PURPOSE_ANSWER] = {"/models/{model}:rawPredict",
                                      "/models/{model}:streamRawPredict", SPW_SHAPE_MESSAGES},
                  [PURPOSE_COUNT_TOKENS] = {"/models/count-tokens:rawPredict",
                                            .shape = SPW_SHAPE_TOKEN_COUNT}},
    .stream_in_body = true,
    .kept_in_path = "@",
    .usual_version = "vertex-2023-10-16",
    .beta_header = "anthropic-beta",
    .known_betas = KNOWN_BETAS "|web-search-",
    .own_headers = "anthropic-beta",
    .framing = &sse_framing,
    .editing = MESSAGES_EDITING(QUIRK_CLOUD_VERSION, settle),
    .codec = &messages_codec,
};
