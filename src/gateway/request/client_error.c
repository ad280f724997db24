#include "gateway/request/client_error.h"

#include "base/json_write.h"
#include "core/millis.h"
#include "gateway/own_reply.h"

#define OWN_RETRY_MS 2000

static void write_error(struct client_error *error, int status, enum outcome outcome,
                        struct api_error content) {
    const struct error_style *style = &error->context->dialect->errors;
    error->status = content.status = status;
    error->outcome = outcome;
    error->link = -1;
    error->content_type = JSON_TYPE;
    if (error->retry_at_ms)
        content.retry_ms =
            ms_retry_after_seconds(ms_until(error->retry_at_ms, context_now(error->context))) *
            INT64_C(1000);
    if (error->is_event)
        style->write_event(&error->body, &content);
    else
        style->write_body(&error->body, &content);
}

static bool has_reason(const spw_visit *visit) {
    return visit->standing == SPW_TRIED || visit->standing == SPW_SKIPPED_BENCHED ||
           visit->standing == SPW_SKIPPED_REJECTED || visit->standing == SPW_SKIPPED_FULL;
}

/* Every link's cause: as JSON, in the client's message, and without the providers' words. */
struct explanation {
    struct buffer targets, message, brief;
};

static void explain_link(struct explanation *out, const struct causes *causes, int link) {
    const struct context *context = causes->context;
    const spw_visit *visit = &causes->walk->visits[link];
    const spw_health *obstacle =
        spw_target_obstacle(&context_target(context, link)->core, context_now(context));
    const struct cause *cause = causes_of_link(causes, link);
    const char *label = context_link(context, link)->label, *separator = link ? "; " : "";
    const char *reason = has_reason(visit) ? spw_reason_name(visit->reason) : "skipped";
    const char *words = has_reason(visit) ? "" : "not tried";
    if (cause) words = cause->message;
    if (visit->standing == SPW_SKIPPED_FULL) words = "its provider is at one of its `limits`";

    json_put(&out->targets, NULL, "{");
    json_put_text(&out->targets, "target", label);
    json_put_text(&out->targets, "reason", reason);
    if (cause && cause->status) json_put_integer(&out->targets, "status", cause->status);
    json_put_text(&out->targets, "message", words);
    if (obstacle)
        json_put_integer(&out->targets, "retry_in_s",
                         ms_ceil_seconds(ms_until(obstacle->until_ms, context_now(context))));
    buffer_putc(&out->targets, '}');

    const char *withheld = context_withheld(context, link);
    buffer_printf(&out->brief, "%s%s: %s", separator, label, withheld ? withheld : reason);
    buffer_printf(&out->message, "%s%s: %s", separator, label, reason);
    if (words[0]) buffer_printf(&out->message, " (%s)", words);
}

static int status_of_walk(const struct causes *causes, spw_move move) {
    const struct context *context = causes->context;
    if (context->purpose == PURPOSE_COUNT_TOKENS && causes->walk->attempts == 0) return 404;
    if (move.cause == SPW_NOTHING_FITS)
        return causes->withheld_status ? causes->withheld_status : 400;
    bool any_limited = false;
    for (int link = 0; link < context->route->config->link_count; link++) {
        const spw_visit *visit = &causes->walk->visits[link];
        if (!has_reason(visit)) continue;
        if (visit->reason != SPW_REASON_RATE_LIMIT) return 503;
        any_limited = true;
    }
    return any_limited ? 429 : 503;
}

static void exhaustion(struct client_error *error, spw_move move, const struct causes *causes,
                       const char *malformed) {
    bool tripped = move.cause == SPW_BREAKER_TRIPPED;
    int status = status_of_walk(causes, move);
    struct api_error content = {.code = "chain_exhausted"};
    char headline[SPW_GUARD_MESSAGE_SIZE] = "every target failed";
    if (status < 429) {
        snprintf(headline, sizeof headline, "no target can take this request");
        content.param = status == 400 ? malformed : NULL;
        content.code = content.param ? "invalid_request" : "unsupported_request";
    } else if (tripped) {
        spw_guard_message(&causes->walk->guard, move.verdict, headline, sizeof headline);
        content.code = "breaker_tripped";
    }

    struct explanation explained = {0};
    buffer_printf(&explained.message, "%s: ", headline);
    buffer_putc(&explained.targets, '[');
    for (int link = 0; link < error->context->route->config->link_count; link++)
        explain_link(&explained, causes, link);
    buffer_putc(&explained.targets, ']');
    content.message = buffer_span(&explained.message);
    if (!explained.targets.failed) content.targets = buffer_span(&explained.targets);

    if (status >= 429) error->retry_at_ms = ms_add(context_now(error->context), move.wait_ms);
    write_error(error, status, tripped ? OUTCOME_TRIPPED : OUTCOME_FAILED, content);
    if (status == 400) error->summary = buffer_take(&explained.message);
    if (status >= 429 && !tripped) error->summary = buffer_take(&explained.brief);
    buffer_free(&explained.targets);
    buffer_free(&explained.message);
    buffer_free(&explained.brief);
}

/* A client would take a success for an answer, and these three for trouble with its own key. */
static int relayed_status(const struct cause *cause) {
    bool misleads = cause->status < 400 || (cause->status >= 401 && cause->status <= 403);
    if (!misleads) return cause->status;
    return cause->reason == SPW_REASON_PAYLOAD_TOO_LARGE ? 413 : 400;
}

/* Whether the client can read the provider's own body as an error. */
static bool is_relayable(const struct rejection *rejection) {
    if (!rejection || !rejection->body.len || rejection->body.failed || rejection->is_translated)
        return false;
    return rejection->cause.status >= 400 ||
           spw_json_get(buffer_span(&rejection->body), "error").ptr;
}

static void reword_rejection(struct client_error *error, spw_reason reason, const char *words) {
    struct buffer message = {0};
    struct api_error content =
        error_of_rejection(&error->context->dialect->errors, reason, words, &message);
    write_error(error, reason == SPW_REASON_PAYLOAD_TOO_LARGE ? 413 : 400, OUTCOME_REJECTED,
                content);
    buffer_free(&message);
}

static void rejection_by(struct client_error *error, const struct causes *causes, int link) {
    const struct context *context = error->context;
    const struct rejection *rejection = causes_rejection(causes, link);
    struct cause cause =
        rejection ? rejection->cause : (struct cause){.reason = causes->walk->visits[link].reason};
    if (context->stream && context->dialect->errors.overflow_is_an_event &&
        cause.reason == SPW_REASON_CONTEXT_OVERFLOW &&
        (!is_relayable(rejection) || cause.status < 400))
        error->is_event = true;

    if (is_relayable(rejection) && !error->is_event) {
        spw_span body = buffer_span(&rejection->body);
        error->status = relayed_status(&cause);
        error->outcome = OUTCOME_REJECTED;
        error->content_type = spw_json_valid(body) ? JSON_TYPE : "text/plain; charset=utf-8";
        buffer_add(&error->body, body);
    } else {
        reword_rejection(error, cause.reason, cause.message);
    }
    error->link = link;
    buffer_printf(&error->summary, "%s: %s", context_link(context, link)->label,
                  spw_reason_name(cause.reason));
}

void client_error_of_walk(struct client_error *error, spw_move move, const struct causes *causes,
                          const char *malformed) {
    if (move.cause == SPW_REJECTED)
        rejection_by(error, causes, move.link);
    else if (move.cause == SPW_OVER_LIMIT)
        client_error_of_limit(error, "client_limit", "this client is at one of its `limits`",
                              move.wait_ms);
    else
        exhaustion(error, move, causes, malformed);
}

void client_error_of_broken_stream(struct client_error *error, int link,
                                   const spw_judgement *judgement) {
    buffer_printf(&error->summary, "the answer of %s broke off: %s",
                  context_link(error->context, link)->label, spw_reason_name(judgement->reason));
    if (spw_reason_fault(judgement->reason) == SPW_FAULT_REQUEST) {
        reword_rejection(error, judgement->reason, judgement->message);
        error->outcome = OUTCOME_FAILED;
        return;
    }
    struct buffer message = {0};
    buffer_add(&message, buffer_span(&error->summary));
    if (judgement->message[0]) buffer_printf(&message, " (%s)", judgement->message);
    write_error(error, 502, OUTCOME_FAILED,
                (struct api_error){.code = "stream_broken", .message = buffer_span(&message)});
    buffer_free(&message);
}

void client_error_of_our_own(struct client_error *error, const char *message) {
    error->retry_at_ms = context_now(error->context) + OWN_RETRY_MS;
    write_error(error, 503, OUTCOME_FAILED,
                (struct api_error){.code = "gateway_overloaded", .message = span_of(message)});
    buffer_puts(&error->summary, message);
}

void client_error_of_limit(struct client_error *error, const char *code, const char *message,
                           int64_t wait_ms) {
    error->retry_at_ms = ms_add(context_now(error->context), wait_ms);
    write_error(error, 429, OUTCOME_FAILED,
                (struct api_error){.code = code, .message = span_of(message)});
    buffer_printf(&error->summary, "%s: %s", error->context->who.name, message);
}

bool client_error_send(struct client_error *error, struct client_reply *reply) {
    if (error->is_event) {
        client_reply_open_stream(reply);
        if (!client_reply_events(reply, false)) return false;
        if (error->body.failed)
            conn_abort(reply->conn);
        else
            conn_send(reply->conn, buffer_span(&error->body), true);
        return true;
    }
    reply_begin(reply->conn, error->status, error->content_type);
    if (error->retry_at_ms) {
        int64_t left_ms = ms_until(error->retry_at_ms, context_now(error->context));
        char seconds[24];
        snprintf(seconds, sizeof seconds, "%d", ms_retry_after_seconds(left_ms));
        conn_header_text(reply->conn, "retry-after", seconds);
    }
    if (error->retry_is_useless) conn_header_text(reply->conn, "x-should-retry", "false");
    client_reply_own_headers(reply, error->link);
    conn_reply(reply->conn, &error->body);
    return true;
}

void client_error_free(struct client_error *error) {
    buffer_free(&error->body);
    buffer_free(&error->summary);
}
