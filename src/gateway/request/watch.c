#include "gateway/request/watch.h"

#include "core/millis.h"
#include "core/utf8.h"
#include "gateway/log/quotes.h"

#define SAY(watch, kind, link, ...)                                                                \
    journal_add((watch)->context->gateway->journal, EVENT_##kind,                                  \
                subject_of((watch)->context, link), __VA_ARGS__)

struct line {
    char text[SPW_MESSAGE_SIZE + 192];
};

static struct subject subject_of(const struct context *context, int link) {
    return (struct subject){context->route->config->name,
                            link < 0 ? NULL : context_link(context, link)->label, context->id};
}

/* "groq/m", and "groq/m (key 2)" where there is a pool. */
static struct line name_of(const struct watch *watch, int link, int key) {
    const struct link *named = context_link(watch->context, link);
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
    else if (cause->message[0])
        snprintf(line.text, sizeof line.text, "%s (%s)", reason, cause->message);
    else
        snprintf(line.text, sizeof line.text, "%s", reason);
    return line;
}

static struct target_counts *counts_of(const struct watch *watch, int link) {
    return &watch->context->route->targets[watch->context->chain.stages[link].place]->counts;
}

static void add_mark(const struct context *context, int link, const char *what, int64_t took_ms) {
    struct subject subject = subject_of(context, link);
    timeline_add(&context->gateway->timeline, subject.route, subject.target, what, took_ms,
                 context_now(context));
}

static void notify(const struct watch *watch, enum notice_kind kind, int link, const char *format,
                   ...) PRINTF_LIKE(4, 5);
static void notify(const struct watch *watch, enum notice_kind kind, int link, const char *format,
                   ...) {
    const struct context *context = watch->context;
    if (!context->config->receiver_count || context->purpose == PURPOSE_COUNT_TOKENS) return;
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_puts(&text, "Spillway: ");
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    struct subject subject = subject_of(context, link);
    notices_post(&context->gateway->notices, context->config, kind,
                 link < 0 ? subject.route : subject.target, subject, buffer_text(&text));
    buffer_free(&text);
}

static void watch_send(struct watch *watch, spw_move move) {
    const struct causes *causes = watch->causes;
    if (move.cause == SPW_FIRST_ATTEMPT) return;
    if (move.cause != SPW_NEXT_KEY) watch->context->route->record->activations++;
    struct line next = name_of(watch, move.link, move.key);
    const char *as = move.cause == SPW_LAST_RESORT ? " as a last resort" : "";
    if (causes->latest_link < 0)
        SAY(watch, FAILOVER, move.link, "no target is ready; trying %s%s", next.text, as);
    else
        SAY(watch, FAILOVER, move.link, "%s gave %s; trying %s%s",
            name_of(watch, causes->latest_link, -1).text, describe(&causes->latest).text, next.text,
            as);
}

static void watch_wait(struct watch *watch, spw_move move) {
    /* A step may run again while it waits. */
    if (watch->latest_move.kind == SPW_MOVE_WAIT && watch->latest_move.cause == move.cause) return;
    watch->context->route->record->waits++;
    spw_duration_text wait = spw_duration_format(move.wait_ms);
    char message[SPW_GUARD_MESSAGE_SIZE];
    if (spw_guard_message(&watch->causes->walk->guard, move.verdict, message, sizeof message))
        SAY(watch, WAIT, move.link, "%s", message);
    else if (move.cause == SPW_PACED)
        SAY(watch, WAIT, -1, "waiting %s, since this client keeps hanging up", wait.text);
    else if (move.cause == SPW_AWAITING_PROBE)
        SAY(watch, WAIT, move.link, "waiting for the probe of %s",
            name_of(watch, move.link, -1).text);
    else if (move.cause == SPW_QUEUED)
        SAY(watch, QUEUE, move.link, "waiting for a place within the limits of %s",
            move.link < 0 ? watch->context->who.name
                          : context_link(watch->context, move.link)->provider->name);
    else if (move.cause == SPW_WAITING_OUT)
        SAY(watch, WAIT, -1,
            "no target can serve; holding the request until one is due (wait_out)");
    else
        SAY(watch, WAIT, move.link, "waiting %s before the last resort", wait.text);
}

/* A tripped caller is refused again and again, and that is one trip. */
static void watch_trip(struct watch *watch, spw_verdict verdict) {
    const struct context *context = watch->context;
    struct route_record *record = context->route->record;
    record->trips++;
    add_mark(context, -1, "trip", 0);
    if (record->logged_trip.client == context->who.client &&
        record->logged_trip.session == context->who.session &&
        context_now(context) < record->logged_trip.until_ms)
        return;
    record->logged_trip.client = context->who.client;
    record->logged_trip.session = context->who.session;
    record->logged_trip.until_ms = context_now(context) + verdict.wait_ms;
    char message[SPW_GUARD_MESSAGE_SIZE];
    spw_guard_message(&watch->causes->walk->guard, verdict, message, sizeof message);
    SAY(watch, TRIP, -1, "%s", message);
    notify(watch, NOTICE_TRIP, -1,
           "%s keeps resending a failing request on the route %s, so its %s. Look at that agent, "
           "and run `spillway requests --failed`.",
           context->who.name, context->route->config->name, message);
}

static const char *wait_name(spw_move move) {
    if (move.kind == SPW_MOVE_PAUSE) return "memory";
    if (move.kind != SPW_MOVE_WAIT) return NULL;
    switch (move.cause) {
    case SPW_QUEUED: return "queue";
    case SPW_PACED: return "pacing";
    case SPW_AWAITING_PROBE: return "probe";
    case SPW_WAITING_OUT: return "wait_out";
    default: return "throttle";
    }
}

void watch_move(struct watch *watch, spw_move move) {
    ledger_move(&watch->ledger, watch->causes->walk, wait_name(move));
    if (move.kind == SPW_MOVE_SEND) watch_send(watch, move);
    if (move.kind == SPW_MOVE_WAIT) watch_wait(watch, move);
    if (move.verdict.kind == SPW_TRIPPED) watch_trip(watch, move.verdict);
    watch->latest_move = move;
}

void watch_attempt(struct watch *watch, int link) {
    watch->busy = counts_of(watch, link);
    watch->busy->in_flight++;
    ledger_attempt(&watch->ledger, link);
}

static void count_result(struct watch *watch, const struct attempt *attempt, const char *reason,
                         const char *message) {
    double cost = ledger_result(&watch->ledger, attempt, reason, message);
    if (cost > 0) watch->busy->cost += cost;
}

void watch_attempt_end(struct watch *watch, const struct attempt *attempt) {
    if (watch->ledger.link >= 0) count_result(watch, attempt, "cancelled", NULL);
    if (watch->busy) watch->busy->in_flight--;
    watch->busy = NULL;
}

static const char *advice_for(spw_reason reason) {
    if (reason == SPW_REASON_BILLING) return " Top up the account, and then run `spillway reset`.";
    if (reason == SPW_REASON_AUTH) return " Check its key.";
    return reason == SPW_REASON_MODEL_NOT_FOUND ? " Check the model's name." : "";
}

static void watch_change(struct watch *watch, const struct attempt *attempt, spw_change change) {
    int link = attempt->request.link, key = attempt->request.key;
    if (change.recovered) {
        SAY(watch, RECOVERY, link, "%s works again", name_of(watch, link, key).text);
        notify(watch, NOTICE_RECOVERY, link, "%s works again.", name_of(watch, link, key).text);
    }
    if (!change.benched_ms) return;
    const struct cause *cause = &watch->causes->latest;
    struct target *target = context_target(watch->context, link);
    const spw_health *health = target_blamed_health(target, cause->reason, key);
    bool is_stated = spw_health_at(health, context_now(watch->context)) == SPW_HELD_OFF;
    counts_of(watch, link)->benches++;
    bool is_aside = watch->context->purpose != PURPOSE_ANSWER;
    const char *scope = watch->context->dialect->endpoints[watch->context->purpose].path;
    SAY(watch, BENCH, link, "%s%s%s benched for %s%s: %s",
        name_of(watch, link, health == &target->core.health ? -1 : key).text,
        is_aside ? " at " : "", is_aside ? scope : "", spw_duration_format(change.benched_ms).text,
        is_stated ? ", as it asked" : "", describe(cause).text);
    notify(watch, NOTICE_BENCH, link, "%s gave %s, and is passed over for now.%s",
           name_of(watch, link, health == &target->core.health ? -1 : key).text,
           describe(cause).text, advice_for(cause->reason));
}

void watch_content(struct watch *watch, const struct attempt *attempt, spw_change change) {
    static const int64_t bounds_ms[LATENCY_BUCKETS] = LATENCY_BOUNDS_MS;
    struct target_counts *counts = counts_of(watch, attempt->request.link);
    int64_t ms = context_now(watch->context) - attempt->started_ms;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) counts->latency_buckets[i] += ms <= bounds_ms[i];
    counts->recent_latency_ms =
        counts->latency_count ? (counts->recent_latency_ms * 3 + ms) / 4 : ms;
    counts->latency_count++;
    ledger_content(&watch->ledger);
    counts->latency_sum_ms += ms;
    watch_change(watch, attempt, change);
}

static void watch_ending(struct watch *watch, const struct attempt *attempt, spw_reason reason,
                         const char *message) {
    const struct context *context = watch->context;
    int link = attempt->request.link;
    struct target_counts *counts = counts_of(watch, link);
    const struct usage *usage = &attempt->answer.usage;
    int64_t took_ms = context_now(context) - attempt->started_ms;
    counts->attempts[reason]++;
    counts->unreported += reason == SPW_REASON_OK && !attempt->answer.has_usage;
    count_result(watch, attempt, spw_reason_name(reason), message);
    counts->tokens.input = ms_add(counts->tokens.input, usage->input);
    counts->tokens.cache_read = ms_add(counts->tokens.cache_read, usage->cache_read);
    counts->tokens.output = ms_add(counts->tokens.output, usage->output);
    add_mark(context, link, spw_reason_name(reason), took_ms);
    if (journal_wants(context->gateway->journal, EVENT_ATTEMPT))
        SAY(watch, ATTEMPT, link, "%s gave %s in %s",
            name_of(watch, link, attempt->request.key).text, spw_reason_name(reason),
            spw_duration_format(took_ms).text);
}

void watch_result(struct watch *watch, const struct attempt *attempt, spw_reason reason,
                  spw_change change) {
    watch_ending(watch, attempt, reason, reason ? watch->causes->latest.message : NULL);
    watch_change(watch, attempt, change);
}

static struct line describe_repairs(const struct repairs *repairs) {
    struct buffer text = {0};
    struct line line;
    EACH_REPAIR (repair, repairs) {
        if (text.len) buffer_puts(&text, " and ");
        repair_describe(&text, repair);
    }
    spw_utf8_line(buffer_span(&text), line.text, sizeof line.text);
    buffer_free(&text);
    return line;
}

void watch_resend(struct watch *watch, const struct attempt *attempt) {
    int link = attempt->request.link;
    spw_judgement judgement = attempt->verdict.judgement;
    hide_quotes(judgement.message, &attempt->body->parsed);
    watch_ending(watch, attempt, judgement.reason, judgement.message);
    if (judgement.reason == SPW_REASON_AUTH)
        SAY(watch, REPAIR, link, "%s refused its key; trying it again with a new one",
            name_of(watch, link, attempt->request.key).text);
    else
        SAY(watch, REPAIR, link, "%s refused the request; trying it again with a repair that %s",
            name_of(watch, link, -1).text, describe_repairs(&attempt->verdict.repairs).text);
}

void watch_lesson(struct watch *watch, int link, const struct repairs *repairs) {
    notify(watch, NOTICE_REPAIR, link,
           "%s refused a request, and took it after a repair that %s. If that change matters, "
           "choose another model.",
           name_of(watch, link, -1).text, describe_repairs(repairs).text);
}

static void note_latest(const struct watch *watch, enum outcome outcome) {
    struct route_record *route = watch->context->route->record;
    const struct record *record = &watch->ledger.record;
    route->latest.at_ms = context_now(watch->context);
    route->latest.outcome = outcome;
    route->latest.is_fallback = outcome == OUTCOME_OK && record->counts[COUNT_FALLBACK] > 0;
    route->served_by_fallback += route->latest.is_fallback;
    spw_utf8_line(record->texts[TEXT_TARGET], route->latest.target, sizeof route->latest.target);
}

void watch_outcome(struct watch *watch, enum outcome outcome) {
    const struct context *context = watch->context;
    context->route->record->requests[outcome]++;
    watch->ledger.record.texts[TEXT_OUTCOME] = span_of(outcome_name(outcome));
    if (outcome == OUTCOME_OK) watch->ledger.record.counts[COUNT_STATUS] = 200;
    if (outcome != OUTCOME_OK)
        timeline_name_client(&context->gateway->timeline, context->who.client, context->who.name);
    bool was_left_in_peace = outcome == OUTCOME_CANCELLED &&
                             (watch->ledger.has_content || watch->causes->latest_link < 0);
    bool is_clients_own =
        watch->latest_move.cause == SPW_OVER_LIMIT || !watch->causes->walk->trail_len;
    if (context->purpose != PURPOSE_COUNT_TOKENS && !was_left_in_peace && !is_clients_own)
        note_latest(watch, outcome);
}

void watch_error(struct watch *watch, const struct client_error *error) {
    spw_span summary = buffer_span(&error->summary);
    watch_outcome(watch, error->outcome);
    watch->ledger.record.counts[COUNT_STATUS] = error->is_event ? 200 : error->status;
    buffer_add(&watch->ledger.error, summary);
    if (summary.len && error->is_event)
        SAY(watch, FAILURE, -1, "sent an error event: %.*s", SPAN_ARG(summary));
    if (summary.len && !error->is_event)
        SAY(watch, FAILURE, -1, "replied %d: %.*s", error->status, SPAN_ARG(summary));
    if (watch->latest_move.kind == SPW_MOVE_FAIL && watch->latest_move.cause != SPW_OVER_LIMIT &&
        error->status >= 429 && summary.len)
        notify(watch, NOTICE_EXHAUSTED, -1,
               "requests on the route %s are failing (%.*s). Run `spillway status` for the causes.",
               watch->context->route->config->name, SPAN_ARG(summary));
}
