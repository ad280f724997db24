#include "core/judge/classify.h"
#include "core/utf8.h"
#include "gateway/log/redact.h"
#include "gateway/request/request.h"

#include <stdlib.h>

#define MAX_ERROR_BYTES ((size_t)65536)
#define ERROR_BODY_MS 5000 /* an error's status is known already, so its body gets little time */
#define MAX_UNREAD ((size_t)131072)

static bool is_success(int status) { return status >= 200 && status < 300; }
static bool is_running(const struct attempt *attempt) { return attempt->state == ATTEMPT_RUNNING; }

void attempt_succeed(struct request *r) {
    if (!is_running(&r->attempt)) return;
    r->attempt.state = ATTEMPT_JUDGED;
    r->attempt.judgement.reason = SPW_REASON_OK;
}

void attempt_fail(struct request *r, spw_reason reason, const char *format, ...) {
    struct attempt *attempt = &r->attempt;
    if (!is_running(attempt)) return;
    attempt->state = ATTEMPT_JUDGED;
    attempt->judgement.reason = reason;
    char text[SPW_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    spw_utf8_line(span_of(text), attempt->judgement.message, SPW_MESSAGE_SIZE);
    redact_message(attempt->judgement.message, request_config(r));
}

void attempt_fail_locally(struct request *r, const char *message) {
    if (!is_running(&r->attempt)) return;
    attempt_fail(r, SPW_REASON_SERVER_ERROR, "%s", message);
    r->attempt.state = ATTEMPT_LOCAL_FAULT;
}

static void judge(struct request *r, spw_span body,
                  void (*classify)(const spw_reply *, spw_judgement *)) {
    struct attempt *attempt = &r->attempt;
    spw_headers headers = call_headers(attempt->call);
    spw_reply reply = {call_status(attempt->call),
                       headers.items,
                       headers.count,
                       body.ptr,
                       body.len,
                       unix_now_ms()};
    classify(&reply, &attempt->judgement);
    redact_message(attempt->judgement.message, request_config(r));
    attempt->evidence = body;
    attempt->state = ATTEMPT_JUDGED;
}

void attempt_judge_error(struct request *r, spw_span error) {
    if (is_running(&r->attempt)) judge(r, error, spw_classify_failure);
}

static void judge_whole(struct request *r) {
    struct attempt *attempt = &r->attempt;
    spw_span body = buffer_span(&attempt->in);
    spw_signal signal = spw_signal_of_answer(body);
    if (signal.error || signal.hollow || signal.unreadable) judge(r, body, spw_classify);
    if (!is_running(attempt) && attempt->judgement.reason != SPW_REASON_OK) return;
    attempt->state = ATTEMPT_RUNNING;
    if (signal.shape != endpoint_shape(attempt->endpoint)) {
        attempt_fail(r, SPW_REASON_BAD_RESPONSE, "the reply is not an answer of %s",
                     endpoint_path(attempt->endpoint));
        return;
    }
    usage_read(&attempt->usage, endpoint_dialect(attempt->endpoint), signal.usage);
    if (r->body.stream || attempt->endpoint != r->endpoint) convert_whole(r);
    attempt_succeed(r);
}

/* Content types are often wrong, so the first bytes decide. */
static enum reply_form form_of(const struct request *r, spw_span start) {
    if (!r->body.stream) return FORM_WHOLE;
    spw_span first = span_first(span_trim(start), 1);
    if (!first.len) return FORM_UNKNOWN;
    return span_in(first, "{|[|<") ? FORM_WHOLE : FORM_EVENTS;
}

static size_t most_to_hold(const struct request *r) {
    const struct config *config = request_config(r);
    if (r->attempt.form == FORM_ERROR) return MAX_ERROR_BYTES;
    /* An event is held twice on its way through. */
    bool twice = r->attempt.form == FORM_EVENTS && config->memory_limit / 4 < config->body_limit;
    return twice ? config->memory_limit / 4 : config->body_limit;
}

static bool has_room(struct request *r, size_t more) {
    const struct buffer *in = &r->attempt.in;
    size_t growth = buffer_growth(in, more), held = in->capacity;
    if (r->attempt.form == FORM_EVENTS) {
        growth += buffer_growth(&r->out, in->len + more);
        held += r->out.capacity;
    }
    return growth == 0 || held + growth <= BUFFER_ALLOWANCE || request_claim(r, growth);
}

static bool client_is_behind(const struct request *r) {
    return r->committed && (r->out.len || conn_is_backed_up(r->conn));
}

static bool on_data(void *context, spw_span bytes) {
    struct request *r = context;
    struct attempt *attempt = &r->attempt;
    if (!is_success(call_status(attempt->call))) attempt->form = FORM_ERROR;
    if (attempt->form == FORM_UNKNOWN) attempt->form = form_of(r, bytes);
    size_t unread = attempt->in.len - attempt->scanner.searched;
    bool is_ahead = attempt->form == FORM_EVENTS && (client_is_behind(r) || unread >= MAX_UNREAD);
    size_t most = most_to_hold(r);
    spw_span taken = span_first(bytes, most > attempt->in.len ? most - attempt->in.len : 0);
    if (is_ahead || (attempt->form == FORM_EVENTS && unread && taken.len < bytes.len) ||
        !has_room(r, taken.len)) {
        attempt->paused = true;
        return false;
    }
    r->starved_since_ms = NEVER;
    if (attempt->form != FORM_ERROR || attempt->heard_ms == NEVER)
        attempt->heard_ms = request_now(r);
    attempt->oversized |= taken.len < bytes.len;
    buffer_add(&attempt->in, taken);
    return true;
}

static void on_progress(void *context) { request_run(context); }

void attempt_begin(struct request *r, int link, int key) {
    r->attempt = (struct attempt){.link = link,
                                  .key = key,
                                  .started_ms = request_now(r),
                                  .heard_ms = NEVER,
                                  .in = {.budget = &r->gateway->budget}};
    if (!outbound_call(
            r, (struct call_spec){.on_data = on_data, .on_progress = on_progress, .context = r}))
        attempt_fail_locally(r, NO_MEMORY);
}

/* Whether `span_ms` from `since_ms` has passed. If not, the request runs again when it has. */
static bool has_passed(struct request *r, int64_t since_ms, int64_t span_ms) {
    int64_t at_ms = ms_add(since_ms, span_ms);
    request_wake_at(r, at_ms);
    return request_now(r) >= at_ms;
}

static void check_deadlines(struct request *r) {
    struct attempt *attempt = &r->attempt;
    const struct timeouts *timeouts = &request_link(r, attempt->link)->provider->timeouts;
    if (request_is_starved(r)) attempt_fail_locally(r, NO_ROOM);
    if (has_passed(r, attempt->started_ms, timeouts->total_ms)) {
        if (attempt->paused) attempt_fail_locally(r, "the client read too slowly (timeouts.total)");
        attempt_fail(r, SPW_REASON_TIMEOUT, "no complete answer within %s (timeouts.total)",
                     spw_duration_format(timeouts->total_ms).text);
    }
    if (!r->body.stream || attempt->paused) return;
    if (!attempt->has_content && has_passed(r, attempt->started_ms, timeouts->first_token_ms))
        attempt_fail(r, SPW_REASON_TIMEOUT, "no first token within %s (timeouts.first_token)",
                     spw_duration_format(timeouts->first_token_ms).text);
    if (attempt->has_content && has_passed(r, attempt->heard_ms, timeouts->idle_ms))
        attempt_fail(r, SPW_REASON_TIMEOUT, "the stream stalled for %s (timeouts.idle)",
                     spw_duration_format(timeouts->idle_ms).text);
}

static void advance_error(struct request *r) {
    struct attempt *attempt = &r->attempt;
    attempt->form = FORM_ERROR;
    if (attempt->heard_ms == NEVER) attempt->heard_ms = request_now(r);
    check_deadlines(r);
    if (is_running(attempt) && call_state(attempt->call) == CALL_RUNNING && !attempt->oversized &&
        !has_passed(r, attempt->heard_ms, ERROR_BODY_MS))
        return;
    judge(r, buffer_span(&attempt->in), spw_classify);
}

static void check_call(struct request *r) {
    struct attempt *attempt = &r->attempt;
    const char *error = call_error(attempt->call);
    if (attempt->oversized)
        attempt_fail(r, SPW_REASON_BAD_RESPONSE,
                     "the reply, or one of its events, is larger than %zu bytes", most_to_hold(r));
    switch (call_state(attempt->call)) {
    case CALL_RUNNING: check_deadlines(r); break;
    case CALL_TIMED_OUT: attempt_fail(r, SPW_REASON_TIMEOUT, "%s", error); break;
    case CALL_NETWORK: attempt_fail(r, SPW_REASON_NETWORK, "%s", error); break;
    case CALL_BAD_REPLY: attempt_fail(r, SPW_REASON_BAD_RESPONSE, "%s", error); break;
    case CALL_LOCAL_FAULT: attempt_fail_locally(r, error); break;
    case CALL_DONE:
        if (attempt->form == FORM_EVENTS)
            attempt_fail(r, SPW_REASON_BAD_RESPONSE, "the stream ended without a finish");
        if (is_running(attempt)) judge_whole(r);
        break;
    }
}

static void resume(struct request *r) {
    struct attempt *attempt = &r->attempt;
    if (!attempt->paused || client_is_behind(r) || claim_is_waiting(&r->claim)) return;
    attempt->paused = false;
    if (attempt->form != FORM_ERROR) attempt->heard_ms = request_now(r);
    call_resume(attempt->call);
}

void attempt_advance(struct request *r) {
    struct attempt *attempt = &r->attempt;
    if (!is_running(attempt)) return;
    int status = call_status(attempt->call);
    if (attempt->in.failed) {
        attempt_fail_locally(r, NO_ROOM);
    } else if (status && !is_success(status)) {
        advance_error(r);
    } else {
        if (attempt->form == FORM_EVENTS) relay_events(r, call_state(attempt->call) == CALL_DONE);
        if (is_running(attempt)) check_call(r);
    }
    /* After the finish, only the usage and the closing mark are left to lose. */
    if (attempt->state == ATTEMPT_JUDGED && spw_progress_finished(&attempt->progress))
        relay_finish(r);
    if (is_running(attempt)) resume(r);
}

void attempt_end(struct request *r) {
    struct attempt *attempt = &r->attempt;
    if (attempt->call) (attempt->has_last ? call_end_gently : call_end)(attempt->call);
    attempt->call = NULL;
    splice_free(&attempt->splice);
    buffer_free(&attempt->in);
    if (attempt->completion) completion_free(attempt->completion);
    free(attempt->completion);
    attempt->completion = NULL;
    claim_end(&r->claim);
    r->starved_since_ms = NEVER;
}
