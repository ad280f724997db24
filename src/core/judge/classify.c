#include "core/judge/classify.h"

#include "core/duration.h"
#include "core/judge/evidence.h"
#include "core/judge/stream.h"
#include "core/judge/wait.h"
#include "core/utf8.h"

static bool is_success(int status) { return status >= 200 && status < 300; }

static int64_t stated_wait(const spw_evidence *evidence, spw_headers headers, spw_reason reason) {
    int64_t ms = spw_wait_of_retry_after(headers, evidence->unix_ms);
    if (!ms) ms = evidence->field_wait_ms;
    if (!ms) ms = evidence->prose_wait_ms;
    /* A bucket that refills in a moment says nothing of, say, an empty account. */
    if (ms || reason != SPW_REASON_RATE_LIMIT) return ms;
    ms = spw_wait_of_buckets(headers, evidence->unix_ms);
    return ms ? ms : evidence->bucket_wait_ms;
}

void spw_classify_failure(const spw_reply *reply, spw_judgement *out) {
    spw_headers headers = {reply->headers, reply->header_count};
    spw_evidence evidence = {0};
    /* The provider's own clock comes first: a small board's may be far off. */
    spw_span date = spw_header_value(headers, SPAN("date"));
    if (!spw_read_date(&date, &evidence.unix_ms)) evidence.unix_ms = reply->unix_ms;

    spw_span aws_code = spw_header_value(headers, SPAN("x-amzn-errortype"));
    spw_evidence_add_words(&evidence, span_cut(&aws_code, ':'));
    spw_evidence_gather(&evidence, (spw_span){reply->body, reply->body_len});

    bool quoted = is_success(reply->status) && evidence.inner_status;
    out->reason = spw_rules_apply(quoted ? evidence.inner_status : reply->status, &evidence);
    out->wait_ms = stated_wait(&evidence, headers, out->reason);
    memcpy(out->message, evidence.message, sizeof out->message);
}

static void classify_part(const spw_reply *reply, spw_span part, spw_judgement *out) {
    spw_reply failure = *reply;
    failure.body = part.ptr;
    failure.body_len = part.len;
    spw_classify_failure(&failure, out);
}

static void bad_response(spw_judgement *out, const char *message) {
    out->reason = SPW_REASON_BAD_RESPONSE;
    spw_utf8_line(span_of(message), out->message, sizeof out->message);
}

static bool is_event_stream(spw_span body) {
    body = span_trim(span_without_bom(body));
    return span_in(span_cut(&body, ':'), "|data|event|id|retry") && body.len;
}

static void classify_stream(const spw_reply *reply, spw_span rest, spw_judgement *out) {
    spw_stream stream = {0};
    spw_sse_scanner scanner = {0};
    spw_event_verdict verdict = {.kind = SPW_EVENT_TAKEN};
    spw_sse_event event;
    char joined[8192];
    while (rest.len && verdict.kind == SPW_EVENT_TAKEN && !stream.has_last) {
        size_t length = spw_sse_frame(&scanner, rest);
        spw_span frame = length ? span_first(rest, length) : rest;
        rest = span_after(rest, frame.len);
        event = spw_sse_parse(frame);
        if (event.folded) event.data = spw_sse_join(frame, joined, sizeof joined);
        /* One that is too long to join cannot be judged. */
        if (event.folded && event.data.len == sizeof joined) continue;
        verdict = spw_stream_take(&stream, event, !length);
    }
    if (verdict.kind == SPW_EVENT_ERROR)
        classify_part(reply, event.data, out);
    else if (!is_success(reply->status))
        spw_classify_failure(reply, out);
    else if (!spw_stream_is_whole(&stream))
        bad_response(out, verdict.problem ? verdict.problem : SPW_UNFINISHED);
}

static void classify_answer(const spw_reply *reply, const spw_signal *signal, spw_judgement *out) {
    spw_span body = span_trim((spw_span){reply->body, reply->body_len});
    if (!body.len)
        bad_response(out, "the reply is empty");
    else if (signal->error)
        spw_classify_failure(reply, out);
    else if (signal->hollow)
        bad_response(out, "the reply holds no answer");
    else if (signal->unreadable && span_starts(body, "{"))
        /* Its words may be a model's, so they are no evidence. */
        bad_response(out, "the reply is malformed or cut-off JSON");
    else if (signal->unreadable)
        bad_response(out, "the reply is not JSON");
}

void spw_classify(const spw_reply *reply, spw_judgement *out) {
    spw_span body = {reply->body, reply->body_len};
    *out = (spw_judgement){.reason = SPW_REASON_OK};
    if (is_event_stream(body)) {
        classify_stream(reply, body, out);
    } else if (!is_success(reply->status)) {
        spw_classify_failure(reply, out);
    } else {
        spw_signal signal = spw_signal_of_answer(body);
        classify_answer(reply, &signal, out);
    }
}
