#include "core/utf8.h"
#include "gateway/access.h"
#include "gateway/log/redact.h"
#include "gateway/request/request.h"

#include <stdlib.h>

#define MAX_STORED_BODY ((size_t)8192)

struct line {
    char text[SPW_MESSAGE_SIZE + 192];
};

static struct subject subject_of(const struct request *r, int link) {
    return (struct subject){r->route->config->name, link < 0 ? NULL : request_link(r, link)->label,
                            r->id};
}

/* "groq/m", and "groq/m (key 2)" where there is a pool. */
static struct line name_of(const struct request *r, int link, int key) {
    const struct link *named = request_link(r, link);
    struct line line;
    if (named->provider->key_count > 1 && key >= 0)
        snprintf(line.text, sizeof line.text, "%s (key %d)", named->label, key + 1);
    else
        snprintf(line.text, sizeof line.text, "%s", named->label);
    return line;
}

/* "billing (402: Insufficient credits)" */
static struct line describe(const struct cause *cause) {
    const char *reason = spw_reason_name(cause->reason);
    struct line line;
    if (cause->status >= 300)
        snprintf(line.text, sizeof line.text, "%s (%d%s%s)", reason, cause->status,
                 cause->message[0] ? ": " : "", cause->message);
    else
        snprintf(line.text, sizeof line.text, cause->message[0] ? "%s (%s)" : "%s%s", reason,
                 cause->message);
    return line;
}

static void add_mark(struct request *r, int link, const char *what, int64_t took_ms) {
    struct gateway *gateway = r->gateway;
    struct mark *mark = &gateway->timeline[gateway->mark_count++ % TIMELINE_MARKS];
    mark->at_ms = request_now(r);
    mark->took_ms = took_ms;
    mark->what = what;
    spw_utf8_line(span_of(r->route->config->name), mark->route, sizeof mark->route);
    spw_utf8_line(span_of(subject_of(r, link).target), mark->target, sizeof mark->target);
}

static struct cause *own_cause(struct request *r, int link) {
    if (!r->causes) r->causes = calloc((size_t)r->route->config->link_count, sizeof *r->causes);
    return r->causes ? &r->causes[link] : NULL;
}

spw_fit record_unfit(struct request *r, int link, const char *format, ...) {
    struct cause *cause = own_cause(r, link);
    if (!cause) return SPW_UNFIT;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause->message, sizeof cause->message, format, arguments);
    va_end(arguments);
    return SPW_UNFIT;
}

static void record_send(struct request *r, spw_move move) {
    if (move.cause == SPW_FIRST_ATTEMPT) return;
    if (move.cause != SPW_NEXT_KEY) r->route->state->activations++;
    struct line next = name_of(r, move.link, move.key);
    const char *as = move.cause == SPW_LAST_RESORT ? " as a last resort" : "";
    if (r->failed_link < 0)
        journal_add(r->gateway->journal, EVENT_FAILOVER, subject_of(r, move.link),
                    "no target is ready; trying %s%s", next.text, as);
    else
        journal_add(r->gateway->journal, EVENT_FAILOVER, subject_of(r, move.link),
                    "%s gave %s; trying %s%s", request_link(r, r->failed_link)->label,
                    describe(&r->shown_cause).text, next.text, as);
}

static void record_wait(struct request *r, spw_move move) {
    /* A step may run again while it waits. */
    if (request_now(r) < r->announced_wait_ms) return;
    r->announced_wait_ms = request_now(r) + move.wait_ms;
    r->route->state->waits++;
    char message[SPW_GUARD_MESSAGE_SIZE];
    if (!spw_guard_message(&r->walk.guard, move.verdict, message, sizeof message))
        snprintf(message, sizeof message, "waiting %s before the last resort",
                 spw_duration_format(move.wait_ms).text);
    journal_add(r->gateway->journal, EVENT_WAIT, subject_of(r, move.link), "%s", message);
}

/* A tripped caller is refused again and again, and that is one trip. */
static void record_trip(struct request *r, spw_verdict verdict) {
    struct route_state *state = r->route->state;
    const spw_request *who = &r->walk.request;
    state->trips++;
    add_mark(r, -1, "trip", 0);
    if (state->logged_trip.client == who->client && state->logged_trip.session == who->session &&
        request_now(r) < state->logged_trip.until_ms)
        return;
    state->logged_trip.client = who->client;
    state->logged_trip.session = who->session;
    state->logged_trip.until_ms = request_now(r) + verdict.wait_ms;
    char message[SPW_GUARD_MESSAGE_SIZE];
    spw_guard_message(&r->walk.guard, verdict, message, sizeof message);
    journal_add(r->gateway->journal, EVENT_TRIP, subject_of(r, -1), "%s", message);
}

void record_move(struct request *r, spw_move move) {
    if (move.kind == SPW_MOVE_SEND) record_send(r, move);
    if (move.kind == SPW_MOVE_WAIT) record_wait(r, move);
    if (move.verdict.kind == SPW_TRIPPED) record_trip(r, move.verdict);
}

static void record_recovery(struct request *r, spw_change change) {
    if (change.recovered)
        journal_add(r->gateway->journal, EVENT_RECOVERY, subject_of(r, r->attempt.link),
                    "%s works again", name_of(r, r->attempt.link, r->attempt.key).text);
}

static void count_latency(struct target_counts *counts, int64_t ms) {
    static const int64_t bounds_ms[LATENCY_BUCKETS] = LATENCY_BOUNDS_MS;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) counts->latency_buckets[i] += ms <= bounds_ms[i];
    counts->recent_latency_ms =
        counts->latency_count ? (counts->recent_latency_ms * 3 + ms) / 4 : ms;
    counts->latency_count++;
    counts->latency_sum_ms += ms;
}

void record_content(struct request *r) {
    struct attempt *attempt = &r->attempt;
    attempt->has_content = true;
    count_latency(&r->route->targets[attempt->link]->counts, request_now(r) - attempt->started_ms);
    record_recovery(r, spw_walk_content(&r->walk));
}

static void fill_rejection(struct rejection *rejection, const struct request *r,
                           const struct cause *cause, size_t most) {
    buffer_free(&rejection->body);
    rejection->fingerprint = r->walk.fingerprint;
    rejection->cause = *cause;
    rejection->endpoint = r->attempt.endpoint;
    if (r->attempt.evidence.len <= most && !r->attempt.oversized)
        redact(&rejection->body, r->attempt.evidence, request_config(r));
}

static void keep_rejection(struct request *r, const struct cause *cause) {
    int link = r->attempt.link, slot = r->walk.visits[link].rejection;
    if (r->kept_link < 0 || link == r->walk.overflowed_link || link == r->walk.refused_link) {
        fill_rejection(&r->kept, r, cause, SIZE_MAX);
        r->kept_link = link;
    }
    struct rejection **stored = &r->route->targets[link]->rejections[slot];
    if (!*stored) *stored = calloc(1, sizeof **stored);
    if (*stored) fill_rejection(*stored, r, cause, MAX_STORED_BODY);
}

static void record_failure(struct request *r, spw_change change) {
    const struct attempt *attempt = &r->attempt;
    struct target *target = r->route->targets[attempt->link];
    struct cause cause = {attempt->judgement.reason, call_status(attempt->call), ""};
    spw_fault fault = spw_reason_fault(cause.reason);
    memcpy(cause.message, attempt->judgement.message, sizeof cause.message);
    if (own_cause(r, attempt->link)) *own_cause(r, attempt->link) = cause;
    r->failed_link = attempt->link;
    r->shown_cause = cause;
    if (attempt->evidence.len && fault != SPW_FAULT_KEY)
        redact_quotes(r->shown_cause.message, r->body.text);

    if (fault == SPW_FAULT_REQUEST) {
        keep_rejection(r, &cause);
        return;
    }
    const spw_health *health =
        fault == SPW_FAULT_KEY ? &target->core.keys[attempt->key] : &target->core.health;
    if (!change.benched_ms) return;
    *target_cause(target, health) = r->shown_cause;
    target->counts.benches++;
    journal_add(r->gateway->journal, EVENT_BENCH, subject_of(r, attempt->link),
                "%s benched for %s%s: %s",
                name_of(r, attempt->link, fault == SPW_FAULT_KEY ? attempt->key : -1).text,
                spw_duration_format(change.benched_ms).text, health->stated ? ", as it asked" : "",
                describe(&r->shown_cause).text);
}

void record_result(struct request *r) {
    const struct attempt *attempt = &r->attempt;
    struct target *target = r->route->targets[attempt->link];
    struct usage *tokens = &target->counts.tokens;
    spw_reason reason = attempt->judgement.reason;
    int64_t took_ms = request_now(r) - attempt->started_ms;
    /* A count of tokens is free, so its success says nothing of an account's credit. */
    if (r->endpoint == ENDPOINT_COUNT_TOKENS && reason == SPW_REASON_OK) return;
    if (reason == SPW_REASON_OK && !attempt->has_content) record_content(r);
    target->counts.attempts[reason]++;
    tokens->input = ms_add(tokens->input, attempt->usage.input);
    tokens->cache_read = ms_add(tokens->cache_read, attempt->usage.cache_read);
    tokens->output = ms_add(tokens->output, attempt->usage.output);
    add_mark(r, attempt->link, spw_reason_name(reason), took_ms);
    if (journal_wants(r->gateway->journal, EVENT_ATTEMPT))
        journal_add(r->gateway->journal, EVENT_ATTEMPT, subject_of(r, attempt->link),
                    "%s gave %s in %s", name_of(r, attempt->link, attempt->key).text,
                    spw_reason_name(reason), spw_duration_format(took_ms).text);

    spw_change change =
        spw_walk_report(&r->walk, reason, attempt->judgement.wait_ms, request_now(r));
    record_recovery(r, change);
    if (reason == SPW_REASON_OK) return;
    record_failure(r, change);
    target->latest_failure = r->shown_cause;
}

void record_unsealing(struct request *r) {
    int link = r->attempt.link;
    r->route->targets[link]->counts.attempts[SPW_REASON_BAD_REQUEST]++;
    journal_add(r->gateway->journal, EVENT_FAILOVER, subject_of(r, link),
                "%s refused another provider's reasoning; trying it again without",
                request_link(r, link)->label);
}

static void name_client(struct request *r) {
    struct gateway *gateway = r->gateway;
    const struct http_request *http = conn_request(r->conn);
    for (size_t i = 0; i < NAMED_CLIENTS; i++)
        if (gateway->clients[i].id == r->walk.request.client) return;
    const struct client *client = access_client(request_config(r), http);
    struct named_client *named = &gateway->clients[gateway->client_count++ % NAMED_CLIENTS];
    named->id = r->walk.request.client;
    spw_utf8_line(span_of(client ? client->name : http->peer), named->name, sizeof named->name);
}

void record_outcome(struct request *r, enum outcome outcome) {
    r->route->state->requests[outcome]++;
    if (outcome != OUTCOME_OK) name_client(r);
}
