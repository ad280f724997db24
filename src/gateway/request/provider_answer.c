#include "gateway/request/request.h"

/* The provider's error stays where the attempt's evidence can point to it. */
static void judge_error_event(struct request *r, spw_span data, struct buffer *joined) {
    if (joined->len) {
        buffer_free(&r->attempt.in);
        r->attempt.in = buffer_take(joined);
    }
    attempt_judge_error(r, data);
}

static void pass_on(struct request *r, spw_span frame, spw_sse_event event,
                    const spw_signal *signal) {
    struct attempt *attempt = &r->attempt;
    usage_read(&attempt->usage, endpoint_dialect(attempt->endpoint), signal->usage);
    if (attempt->endpoint == r->endpoint)
        buffer_add(&r->out, frame);
    else
        convert_event(r, event, signal);
    attempt->has_last = signal->last;
    if (signal->last) attempt_succeed(r);
    if (!attempt->has_content && (signal->content || signal->finished)) record_content(r);
}

static void take_event(struct request *r, spw_span frame, bool is_cut) {
    struct attempt *attempt = &r->attempt;
    struct buffer joined = {.budget = &r->gateway->budget};
    spw_sse_event event = spw_sse_parse(frame);
    if (event.folded && buffer_reserve(&joined, frame.len)) {
        event.data = spw_sse_join(frame, joined.data, joined.capacity);
        joined.len = event.data.len;
    }
    spw_signal signal = spw_signal_of_event(event.name, event.data);
    spw_progress_add(&attempt->progress,
                     &(spw_signal){.continued = signal.continued,
                                   .finished = signal.error ? 0 : signal.finished});
    if (joined.failed)
        attempt_fail_locally(r, NO_ROOM);
    else if (signal.error)
        judge_error_event(r, event.data, &joined);
    else if (signal.unreadable)
        attempt_fail(r, SPW_REASON_BAD_RESPONSE,
                     is_cut ? "the stream ended in the middle of an event"
                            : "an event of the stream is not JSON");
    else if (signal.shape != SPW_SHAPE_NONE && signal.shape != endpoint_shape(attempt->endpoint))
        attempt_fail(r, SPW_REASON_BAD_RESPONSE, "the stream is not an answer of %s",
                     endpoint_path(attempt->endpoint));
    else if (signal.last && !spw_progress_finished(&attempt->progress))
        attempt_fail(r, SPW_REASON_BAD_RESPONSE, "the stream ended without a finish");
    else if (!is_cut || event.data.ptr) {
        pass_on(r, frame, event, &signal);
        if (is_cut && attempt->endpoint == r->endpoint)
            buffer_puts(&r->out, span_ends_nocase(frame, "\n") ? "\n" : "\n\n");
    }
    buffer_free(&joined);
}

void relay_events(struct request *r, bool at_end) {
    struct attempt *attempt = &r->attempt;
    spw_span rest = buffer_span(&attempt->in);
    while (rest.len && attempt->state == ATTEMPT_RUNNING) {
        size_t length = spw_sse_frame(&attempt->scanner, rest);
        if (!length && !at_end) break;
        spw_span frame = length ? span_first(rest, length) : rest;
        rest = span_after(rest, frame.len);
        take_event(r, frame, !length);
    }
    if (r->out.failed) {
        attempt->state = ATTEMPT_RUNNING;
        attempt_fail_locally(r, NO_ROOM);
    }
    if (!r->committed && r->out.len > request_config(r)->body_limit)
        attempt_fail(r, SPW_REASON_BAD_RESPONSE,
                     "more than %zu bytes of the stream had to be held back",
                     request_config(r)->body_limit);
    if (attempt->has_content && !r->route->config->commit_at_end) deliver_commit(r);
    if (attempt->state != ATTEMPT_RUNNING) return;

    buffer_drop_front(&attempt->in, attempt->in.len - rest.len);
    if (!attempt->in.len) buffer_clear(&attempt->in);
    if (r->committed) deliver_events(r, false);
}

void relay_finish(struct request *r) {
    struct attempt *attempt = &r->attempt;
    attempt->judgement.reason = SPW_REASON_OK;
    if (attempt->endpoint != r->endpoint) {
        convert_end(r);
        return;
    }
    /* Anthropic's SDKs wait for this event before they call a message whole. */
    if (!attempt->has_last && attempt->endpoint == ENDPOINT_MESSAGES)
        buffer_puts(&r->out, "event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n");
}
