#include "gateway/request/ledger.h"
#include "base/json_write.h"
#include "core/millis.h"
#include "core/utf8.h"
#include "gateway/state/spending.h"
#include <stdio.h>

#define MAX_STEPS_BYTES 3072 /* beyond this, only an answer is added */
#define MAX_WORDS 240

void ledger_begin(struct ledger *ledger, const struct context *context) {
    *ledger = (struct ledger){context, record_new(context->number),
                              .began_ms = context_now(context), .link = -1};
    ledger->record.texts[TEXT_CLIENT] = span_of(context->who.name);
    ledger->record.texts[TEXT_ROUTE] = span_of(context->route->config->name);
    ledger->record.texts[TEXT_MODEL] = span_of(context->model);
}

static void begin_step(struct buffer *out, const struct ledger *ledger, int link,
                       int64_t since_ms) {
    json_put(out, NULL, "{");
    json_put_integer(out, "at_ms", since_ms - ledger->began_ms);
    json_put_integer(out, "took_ms", context_now(ledger->context) - since_ms);
    if (link >= 0) json_put_text(out, "target", context_link(ledger->context, link)->label);
}

static void put_current(struct buffer *out, const struct ledger *ledger) {
    if (!ledger->wait && ledger->link < 0) return;
    begin_step(out, ledger, ledger->link, ledger->since_ms);
    if (ledger->wait) json_put_text(out, "wait", ledger->wait);
    buffer_putc(out, '}');
}

void ledger_move(struct ledger *ledger, const spw_walk *walk, const char *wait) {
    bool has_room = ledger->steps.len < MAX_STEPS_BYTES;
    if (ledger->wait && ledger->wait != wait && has_room) put_current(&ledger->steps, ledger);
    if (ledger->wait != wait) ledger->since_ms = context_now(ledger->context);
    ledger->wait = wait;
    for (; walk && ledger->trail_seen < walk->trail_len; ledger->trail_seen++) {
        const spw_step *step = &walk->trail[ledger->trail_seen];
        if (!step->skipped || ledger->steps.len >= MAX_STEPS_BYTES) continue;
        begin_step(&ledger->steps, ledger, step->link, context_now(ledger->context));
        const char *withheld = context_withheld(ledger->context, step->link);
        const char *why = step->reason ? spw_reason_name(step->reason) : "it failed lately";
        if (walk->visits[step->link].standing == SPW_SKIPPED_FULL) why = "it is at a limit";
        if (walk->visits[step->link].standing == SPW_SKIPPED_UNFIT)
            why = withheld ? withheld : "it cannot take this request";
        json_put_text(&ledger->steps, "skipped", why);
        buffer_putc(&ledger->steps, '}');
    }
}

void ledger_attempt(struct ledger *ledger, int link) {
    ledger->link = link;
    ledger->since_ms = context_now(ledger->context);
    ledger->has_content = false;
}

void ledger_content(struct ledger *ledger) {
    ledger->has_content = true;
    ledger->record.texts[TEXT_TARGET] = span_of(context_link(ledger->context, ledger->link)->label);
    ledger->record.counts[COUNT_FALLBACK] = context_is_fallback(ledger->context, ledger->link);
}

static void add_count(int64_t *count, int64_t more) { *count = ms_add(ms_max(*count, 0), more); }

static void charge(const struct context *context, const struct holder *holder, double cost) {
    struct gateway *gateway = context->gateway;
    struct account *account = account_of(&gateway->accounts, holder);
    int64_t unix_ms = unix_now_ms();
    account_charge(account, gateway->news.origin, cost, unix_ms);
    news_tell_spending_soon(gateway);
    for (enum period period = 0; period < PERIODS; period++) {
        double budget = holder->budgets[period],
               spent = budget > 0 ? account_spent(account, period, unix_ms) : 0;
        double threshold = spent >= budget ? budget : budget * 0.8;
        if (budget == 0 || spent < threshold || spent - cost >= threshold) continue;
        char text[400];
        snprintf(text, sizeof text,
                 "Spillway: the %s %s has spent %.4g of its %s budget of %g. %s until the %s ends "
                 "in UTC, unless you raise the budget.",
                 holder->kind, holder->name, spent, period_name(period), budget,
                 spent >= budget ? "It is now held back" : "Once all is spent it is held back",
                 period == DAILY ? "day" : "month");
        journal_add(gateway->journal, EVENT_BUDGET, (struct subject){0}, "%s",
                    text + strlen("Spillway: "));
        notices_post(&gateway->notices, context->config, NOTICE_BUDGET, holder->name,
                     (struct subject){0}, text);
    }
}

/* Providers bill only for an attempt that has begun to answer. */
static double count_usage(struct ledger *ledger, const struct provider_answer *answer) {
    const struct context *context = ledger->context;
    const struct link *link = context_link(context, ledger->link);
    struct record *record = &ledger->record;
    if (!ledger->has_content || !answer->has_usage) return -1;
    add_count(&record->counts[COUNT_INPUT], answer->usage.input);
    add_count(&record->counts[COUNT_CACHED], answer->usage.cache_read);
    add_count(&record->counts[COUNT_CACHE_WRITE], answer->usage.cache_written);
    add_count(&record->counts[COUNT_OUTPUT], answer->usage.output);
    if (!link->price.is_known) return -1;
    double cost = cost_of(&link->price, &answer->usage);
    record->cost = record->cost < 0 ? cost : record->cost + cost;
    charge(context, &link->provider->holder, cost);
    if (context->who.configured) charge(context, &context->who.configured->holder, cost);
    return cost;
}

double ledger_result(struct ledger *ledger, const struct attempt *attempt, const char *reason,
                     const char *message) {
    struct buffer *out = &ledger->steps;
    int status = attempt->call ? call_status(attempt->call) : 0;
    if (out->len < MAX_STEPS_BYTES || (ledger->has_content && out->len < 2 * MAX_STEPS_BYTES)) {
        char words[MAX_WORDS];
        begin_step(out, ledger, ledger->link, ledger->since_ms);
        json_put_text(out, "reason", reason);
        if (status) json_put_integer(out, "status", status);
        if (spw_utf8_line(span_of(message), words, sizeof words))
            json_put_text(out, "message", words);
        buffer_putc(out, '}');
    }
    double cost = count_usage(ledger, &attempt->answer);
    ledger->link = -1;
    return cost;
}

static struct record record_so_far(const struct ledger *ledger, const struct buffer *steps) {
    struct record record = ledger->record;
    record.counts[COUNT_DURATION] = context_now(ledger->context) - ledger->began_ms;
    if (!steps->failed) record.texts[TEXT_STEPS] = buffer_span(steps);
    if (ledger->error.len)
        record.texts[TEXT_ERROR] = span_first(buffer_span(&ledger->error), SPW_MESSAGE_SIZE);
    return record;
}

void ledger_write_json(struct buffer *out, const struct ledger *ledger, bool with_steps) {
    struct buffer steps = {0};
    buffer_add(&steps, buffer_span(&ledger->steps));
    put_current(&steps, ledger);
    struct record record = record_so_far(ledger, &steps);
    record.texts[TEXT_OUTCOME] = SPAN("in_flight");
    if (ledger->link >= 0)
        record.texts[TEXT_TARGET] = span_of(context_link(ledger->context, ledger->link)->label);
    record_write_json(out, &record, with_steps);
    buffer_free(&steps);
}

void ledger_end(struct ledger *ledger) {
    ledger_move(ledger, NULL, NULL);
    struct record record = record_so_far(ledger, &ledger->steps);
    /* Agents ask for counts as a matter of course, and most targets have none to give. */
    if (ledger->context->purpose != PURPOSE_COUNT_TOKENS)
        history_add(ledger->context->gateway->history, &record);
    buffer_free(&ledger->steps);
    buffer_free(&ledger->error);
}
