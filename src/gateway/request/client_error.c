#include "base/json_write.h"
#include "core/json/json.h"
#include "dialect/error.h"
#include "gateway/own_reply.h"
#include "gateway/request/request.h"

#define MAX_RETRY_AFTER_S 60 /* one SDK takes more than this for no wait at all */

static void prepare(struct request *r, int status, const struct api_error *error) {
    r->failure.status = status;
    r->failure.link = -1;
    r->failure.content_type = JSON_TYPE;
    if (!r->committed) buffer_free(&r->out);
    if (r->head_sent)
        error_write_event(&r->failure.body, request_dialect(r), error);
    else
        error_write_body(&r->failure.body, request_dialect(r), error);
}

static const struct rejection *find_rejection(const struct request *r, int link) {
    if (link == r->kept_link) return &r->kept;
    int slot = r->walk.visits[link].rejection;
    const struct rejection *stored = slot < 0 ? NULL : r->route->targets[link]->rejections[slot];
    return stored && stored->fingerprint == r->walk.fingerprint ? stored : NULL;
}

/* What is known of why a link did not serve. NULL if nothing is. */
static const struct cause *find_cause(const struct request *r, int link,
                                      const spw_health *obstacle) {
    spw_standing standing = r->walk.visits[link].standing;
    if (standing == SPW_TRIED || standing == SPW_SKIPPED_UNFIT)
        return r->causes ? &r->causes[link] : NULL;
    if (standing == SPW_SKIPPED_BENCHED)
        return obstacle ? target_cause(r->route->targets[link], obstacle) : NULL;
    const struct rejection *rejection = find_rejection(r, link);
    return rejection ? &rejection->cause : NULL;
}

static bool has_reason(const spw_visit *visit) {
    return visit->standing == SPW_TRIED || visit->standing == SPW_SKIPPED_BENCHED ||
           visit->standing == SPW_SKIPPED_REJECTED;
}

/* One link's cause: as an element of `targets`, in the client's message, and in brief for the log.
 */
static void explain_link(const struct request *r, int link, struct buffer *targets,
                         struct buffer *message, struct buffer *brief) {
    const spw_visit *visit = &r->walk.visits[link];
    const spw_health *obstacle =
        spw_target_obstacle(&r->route->targets[link]->core, request_now(r));
    const struct cause *cause = find_cause(r, link, obstacle);
    const char *label = request_link(r, link)->label, *separator = link ? "; " : "";
    const char *reason = has_reason(visit) ? spw_reason_name(visit->reason) : "skipped";
    const char *words = cause ? cause->message : has_reason(visit) ? "" : "not tried";

    json_put(targets, NULL, "{");
    json_put_text(targets, "target", label);
    json_put_text(targets, "reason", reason);
    if (cause && cause->status) json_put_integer(targets, "status", cause->status);
    json_put_text(targets, "message", words);
    if (obstacle)
        json_put_integer(targets, "retry_in_s",
                         ms_ceil_seconds(ms_until(obstacle->until_ms, request_now(r))));
    buffer_putc(targets, '}');

    buffer_printf(brief, "%s%s: %s", separator, label, reason);
    buffer_printf(message, "%s%s: %s", separator, label, reason);
    if (words[0]) buffer_printf(message, " (%s)", words);
}

static int status_of_walk(const struct request *r, spw_move move) {
    if (r->endpoint == ENDPOINT_COUNT_TOKENS && r->walk.attempts == 0) return 404;
    if (move.cause == SPW_NOTHING_FITS) return 400;
    int limited = 0, otherwise = 0;
    for (int link = 0; link < r->route->config->link_count; link++) {
        const spw_visit *visit = &r->walk.visits[link];
        if (has_reason(visit)) ++*(visit->reason == SPW_REASON_RATE_LIMIT ? &limited : &otherwise);
    }
    return limited && !otherwise ? 429 : 503;
}

static void log_failure(struct request *r, int status, const char *text) {
    struct subject subject = {r->route->config->name, NULL, r->id};
    if (r->head_sent)
        journal_add(r->gateway->journal, EVENT_FAILURE, subject, "sent an error event: %s", text);
    else
        journal_add(r->gateway->journal, EVENT_FAILURE, subject, "replied %d: %s", status, text);
}

/* The path of the field that a translation could not read, or NULL. */
static const char *malformed_field(const struct request *r) {
    for (size_t i = 0; r->translation && i < DIALECT_COUNT; i++)
        if (r->translation->drafts[i].report.param[0])
            return r->translation->drafts[i].report.param;
    return NULL;
}

static enum outcome exhaustion(struct request *r, spw_move move) {
    bool tripped = move.cause == SPW_BREAKER_TRIPPED;
    int status = status_of_walk(r, move);
    struct buffer targets = {0}, message = {0}, brief = {0};
    char headline[SPW_GUARD_MESSAGE_SIZE];
    spw_guard_message(&r->walk.guard, move.verdict, headline, sizeof headline);
    buffer_printf(&message, "%s: ",
                  status < 429 ? "no target can take this request"
                  : tripped    ? headline
                               : "every target failed");
    buffer_putc(&targets, '[');
    for (int link = 0; link < r->route->config->link_count; link++)
        explain_link(r, link, &targets, &message, &brief);
    buffer_putc(&targets, ']');

    const char *param = status == 400 ? malformed_field(r) : NULL;
    const char *code = param          ? "invalid_request"
                       : status < 429 ? "unsupported_request"
                       : tripped      ? "breaker_tripped"
                                      : "chain_exhausted";
    prepare(r, status,
            &(struct api_error){.code = code,
                                .message = buffer_span(&message),
                                .param = param,
                                .targets = targets.failed ? NO_SPAN : buffer_span(&targets)});
    if (status >= 429)
        r->failure.retry_after_s =
            ms_max(1, ms_min(ms_ceil_seconds(move.wait_ms), MAX_RETRY_AFTER_S));
    if (!tripped && status != 404)
        log_failure(r, status, buffer_text(status == 400 ? &message : &brief));
    buffer_free(&targets);
    buffer_free(&message);
    buffer_free(&brief);
    return tripped ? OUTCOME_TRIPPED : OUTCOME_FAILED;
}

/* A client would take a success for an answer, and these three for trouble with its own key. */
static int relayed_status(const struct cause *cause) {
    bool misleads = cause->status < 400 || (cause->status >= 401 && cause->status <= 403);
    if (!misleads) return cause->status;
    return cause->reason == SPW_REASON_PAYLOAD_TOO_LARGE ? 413 : 400;
}

/* Whether the client can read the provider's own body as an error. */
static bool is_relayable(const struct request *r, const struct rejection *rejection) {
    if (!rejection || !rejection->body.len || rejection->body.failed || r->head_sent ||
        rejection->endpoint != r->endpoint)
        return false;
    return rejection->cause.status >= 400 ||
           spw_json_get(buffer_span(&rejection->body), "error").ptr;
}

static enum outcome rejection_by(struct request *r, int link) {
    const struct rejection *rejection = find_rejection(r, link);
    struct cause cause =
        rejection ? rejection->cause : (struct cause){.reason = r->walk.visits[link].reason};
    /* OpenAI reports an overflow inside the stream, and that is the only place where codex looks.
     */
    if (r->endpoint == ENDPOINT_RESPONSES && r->body.stream &&
        cause.reason == SPW_REASON_CONTEXT_OVERFLOW &&
        (!is_relayable(r, rejection) || cause.status < 400))
        deliver_stream_head(r);

    if (is_relayable(r, rejection)) {
        r->failure.status = relayed_status(&cause);
        r->failure.content_type =
            spw_json_valid(buffer_span(&rejection->body)) ? JSON_TYPE : "text/plain; charset=utf-8";
        buffer_add(&r->failure.body, buffer_span(&rejection->body));
    } else {
        struct buffer message = {0};
        struct api_error error =
            error_of_rejection(request_dialect(r), cause.reason, cause.message, &message);
        prepare(r, cause.reason == SPW_REASON_PAYLOAD_TOO_LARGE ? 413 : 400, &error);
        buffer_free(&message);
    }
    r->failure.link = link;
    char text[256];
    snprintf(text, sizeof text, "%s: %s", request_link(r, link)->label,
             spw_reason_name(cause.reason));
    log_failure(r, r->failure.status, text);
    return OUTCOME_REJECTED;
}

enum outcome failure_of_walk(struct request *r, spw_move move) {
    return move.cause == SPW_REJECTED ? rejection_by(r, move.link) : exhaustion(r, move);
}

enum outcome failure_of_stream(struct request *r) {
    const spw_judgement *judgement = &r->attempt.judgement;
    const char *reason = spw_reason_name(judgement->reason);
    struct buffer message = {0};
    struct api_error error = {.code = "stream_broken"};
    buffer_printf(&message, "the answer of %s broke off: %s",
                  request_link(r, r->attempt.link)->label, reason);
    log_failure(r, 502, buffer_text(&message));
    if (spw_reason_fault(judgement->reason) == SPW_FAULT_REQUEST) {
        message.len = 0;
        error =
            error_of_rejection(request_dialect(r), judgement->reason, judgement->message, &message);
    } else {
        if (judgement->message[0]) buffer_printf(&message, " (%s)", judgement->message);
        error.message = buffer_span(&message);
    }
    prepare(r, 502, &error);
    buffer_free(&message);
    return OUTCOME_FAILED;
}

enum outcome failure_of_our_own(struct request *r, const char *message) {
    prepare(r, 503, &(struct api_error){.code = "gateway_overloaded", .message = span_of(message)});
    r->failure.retry_after_s = 2;
    log_failure(r, 503, message);
    return OUTCOME_FAILED;
}

bool failure_send(struct request *r) {
    if (r->head_sent) {
        buffer_add(&r->out, buffer_span(&r->failure.body));
        r->out.failed |= r->failure.body.failed;
        buffer_free(&r->failure.body);
        return deliver_events(r, true);
    }
    reply_begin(r->conn, r->failure.status, r->failure.content_type);
    if (r->failure.retry_after_s) {
        char seconds[24];
        snprintf(seconds, sizeof seconds, "%lld", (long long)r->failure.retry_after_s);
        conn_header_text(r->conn, "retry-after", seconds);
    }
    conn_header_text(r->conn, "x-should-retry", "false");
    deliver_own_headers(r, r->failure.link);
    conn_reply(r->conn, &r->failure.body);
    return true;
}
