/* An answer that is not in the client's dialect, or is whole where the client asked for a stream.
 */
#include "gateway/request/request.h"

#include <stdlib.h>

static struct completion *completion_of(struct request *r) {
    struct attempt *attempt = &r->attempt;
    if (attempt->completion) return attempt->completion;
    attempt->completion = malloc(sizeof *attempt->completion);
    if (!attempt->completion) return NULL;
    const struct translation *translation =
        attempt->endpoint == r->endpoint ? NULL : r->translation;
    bool wants_usage =
        translation
            ? translation->wants_usage
            : json_is_true(spw_json_get(body_field(&r->body, "stream_options"), "include_usage"));
    completion_begin(
        attempt->completion,
        &(struct completion_options){
            .from = endpoint_dialect(attempt->endpoint),
            .to = request_dialect(r),
            .streamed = r->body.stream,
            .wants_usage = wants_usage,
            .id = r->id,
            .model = request_link(r, attempt->link)->tailoring.model,
            .tool_table = translation ? buffer_span(&translation->tool_table) : NO_SPAN,
            .created_s = unix_now_ms() / 1000,
            .out = &r->out});
    return attempt->completion;
}

/* Fails the attempt, even one that the provider has finished, if its answer cannot be converted. */
static void check(struct request *r) {
    const struct completion *completion = r->attempt.completion;
    size_t held = completion && !r->out.failed ? completion_held(completion) : SIZE_MAX;
    if (held <= request_config(r)->body_limit && completion && !completion->problem) return;
    r->attempt.state = ATTEMPT_RUNNING;
    r->attempt.progress = (spw_progress){0};
    if (held == SIZE_MAX)
        attempt_fail_locally(r, NO_ROOM);
    else
        attempt_fail(r, SPW_REASON_BAD_RESPONSE, "%s",
                     completion->problem ? completion->problem
                                         : "the answer is too long to translate (limits.body)");
}

void convert_event(struct request *r, spw_sse_event event, const spw_signal *signal) {
    size_t before = r->out.len;
    if (completion_of(r)) completion_read_event(r->attempt.completion, event.name, event.data);
    /* The client's idle timer must see the provider's signs of life. */
    bool is_sign_of_life = signal->content || !event.data.ptr || span_is(event.name, "ping");
    if (r->out.len == before && is_sign_of_life && r->committed)
        buffer_puts(&r->out, KEEP_ALIVE_COMMENT);
    check(r);
}

void convert_end(struct request *r) {
    if (completion_of(r)) completion_end(r->attempt.completion, &r->attempt.usage);
    check(r);
}

void convert_whole(struct request *r) {
    if (completion_of(r)) completion_read_whole(r->attempt.completion, buffer_span(&r->attempt.in));
    buffer_free(&r->attempt.in);
    check(r);
    if (r->attempt.state == ATTEMPT_RUNNING) convert_end(r);
}
