/* GET /status, which the live page and `spillway status` both draw. */
#include "base/json_write.h"
#include "core/millis.h"
#include "gateway/access.h"
#include "gateway/admin/admin.h"
#include "gateway/request/ledger.h"
#include "gateway/request/request.h"

/* The provider's words are those behind `health`, or else the latest that it gave. */
static void put_health(struct buffer *out, struct target *target, const spw_health *health,
                       const struct cause *otherwise, int64_t now_ms) {
    static const char *const names[] = {[SPW_HEALTHY] = "ready",
                                        [SPW_BENCHED] = "benched",
                                        [SPW_HELD_OFF] = "held_off",
                                        [SPW_PROBE_DUE] = "probe_due",
                                        [SPW_PROBING] = "probing"};
    spw_health_state state = spw_health_at(health, now_ms);
    const struct cause *cause = state == SPW_HEALTHY ? otherwise : target_cause(target, health);
    json_put_text(out, "state", names[state]);
    json_put_integer(out, "retry_in_s",
                     state == SPW_HEALTHY ? 0
                                          : ms_ceil_seconds(ms_until(health->until_ms, now_ms)));
    if (!cause || cause->reason == SPW_REASON_OK) return;
    json_put_text(out, "reason", spw_reason_name(cause->reason));
    if (cause->status) json_put_integer(out, "status", cause->status);
    json_put_text(out, "message", cause->message);
}

static const spw_health *telling_health(const spw_target *target, int64_t now_ms) {
    const spw_health *obstacle = spw_target_obstacle(target, now_ms);
    if (obstacle) return obstacle;
    bool is_the_key =
        target->key_count == 1 && spw_health_at(&target->health, now_ms) == SPW_HEALTHY;
    return is_the_key ? &target->keys[0] : &target->health;
}

static void put_counts(struct buffer *out, const struct target_counts *counts) {
    json_put(out, "attempts", "{");
    for (spw_reason reason = 0; reason < SPW_REASON_COUNT; reason++)
        if (counts->attempts[reason] || reason == SPW_REASON_OK)
            json_put_integer(out, spw_reason_name(reason), (int64_t)counts->attempts[reason]);
    buffer_putc(out, '}');
    json_put_integer(out, "in_flight", counts->in_flight);
    json_put_integer(out, "benches", (int64_t)counts->benches);
    if (counts->latency_count) json_put_integer(out, "latency_ms", counts->recent_latency_ms);
    json_put_amount(out, "cost", counts->cost);
    json_put_integer(out, "unreported", (int64_t)counts->unreported);
    json_put(out, "tokens", "{");
    json_put_integer(out, "input", counts->tokens.input);
    json_put_integer(out, "cached", counts->tokens.cache_read);
    json_put_integer(out, "output", counts->tokens.output);
    buffer_putc(out, '}');
}

static void put_repairs(struct buffer *out, const struct lessons *lessons) {
    json_put(out, "repairs", "[");
    for (size_t i = 0; i < vector_count(&lessons->list); i++) {
        struct buffer text = {0};
        repair_describe(&text, &lessons->list.items[i].repair);
        json_put_span(out, NULL, buffer_span(&text));
        buffer_free(&text);
    }
    buffer_putc(out, ']');
}

static void put_state(struct buffer *out, const struct gateway *gateway, const struct link *link,
                      struct target *target) {
    int64_t now_ms = gateway_now(gateway),
            paused_ms = pauses_left_ms(&gateway->pauses, target->label, now_ms);
    json_put_text(out, "target", target->label);
    struct target *shown = target_shown(target), *embedder = target->asides[PURPOSE_EMBED];
    if (paused_ms) {
        json_put_text(out, "state", "paused");
        json_put_integer(out, "retry_in_s",
                         paused_ms > UNTIL_RESET_MS / 2 ? 0 : ms_ceil_seconds(paused_ms));
    } else if (account_exhausted(account_of(&gateway->accounts, &link->provider->holder),
                                 &link->provider->holder)) {
        json_put(out, "state", "\"over_budget\",\"retry_in_s\":0");
    } else {
        put_health(out, shown, telling_health(&shown->core, now_ms), &shown->latest_failure,
                   now_ms);
    }
    if (shown->answered_ms) json_put_integer(out, "answered_ago_ms", now_ms - shown->answered_ms);
    if (shown->failed_ms) json_put_integer(out, "failed_ago_ms", now_ms - shown->failed_ms);
    if (embedder && embedder != shown) {
        json_put(out, "embeddings", "{");
        put_health(out, embedder, telling_health(&embedder->core, now_ms),
                   &embedder->latest_failure, now_ms);
        buffer_putc(out, '}');
    }
    if (vector_count(&target->lessons.list)) put_repairs(out, &target->lessons);
    json_put(out, "keys", "[");
    for (int key = 0; key < link->provider->key_count; key++) {
        json_put(out, NULL, "{");
        json_put_integer(out, "position", key + 1);
        put_health(out, shown, &shown->core.keys[key], NULL, now_ms);
        buffer_putc(out, '}');
    }
    buffer_putc(out, ']');
}

static void put_target(struct buffer *out, const struct gateway *gateway, const struct link *link,
                       struct target *target) {
    json_put(out, NULL, "{");
    put_state(out, gateway, link, target);
    put_counts(out, &target->counts);
    if (link->group) {
        json_put_integer(out, "group", link->group);
        json_put_integer(out, "weight", link->weight);
    }
    if (link->is_pattern) json_put(out, "models", "[");
    for (size_t i = 0; link->is_pattern && i < gateway->matches.count; i++) {
        if (gateway->matches.all[i].pattern != target->identity) continue;
        json_put(out, NULL, "{");
        put_state(out, gateway, link, gateway->matches.all[i].target);
        buffer_putc(out, '}');
    }
    buffer_puts(out, link->is_pattern ? "]}" : "}");
}

static void put_limits(struct buffer *out, const struct gateway *gateway) {
    json_put(out, "limits", "[");
    EACH_HOLDER (holder, gateway->routing->config) {
        const spw_gate *gate = account_of(&gateway->accounts, holder)->gate;
        if (!holder->limits.concurrency && !holder->limits.rpm) continue;
        json_put(out, NULL, "{");
        json_put_text(out, holder->kind, holder->name);
        if (holder->limits.concurrency)
            json_put_integer(out, "concurrency", holder->limits.concurrency);
        if (holder->limits.rpm) json_put_integer(out, "rpm", holder->limits.rpm);
        json_put_integer(out, "in_flight", spw_gate_in_flight(gate));
        json_put_integer(out, "queued", spw_memory_queued(gateway->memory, gate));
        buffer_putc(out, '}');
    }
    buffer_putc(out, ']');
}

static void put_if_tripped(struct buffer *out, const struct gateway *gateway,
                           const spw_caller *caller) {
    int64_t wait_ms = spw_caller_tripped_ms(caller, gateway_now(gateway));
    if (!wait_ms) return;
    const char *name = timeline_client_name(&gateway->timeline, caller->client);
    json_put(out, NULL, "{");
    json_put_text(out, "client", name ? name : "unknown");
    if (caller->session) {
        json_key(out, "session");
        buffer_printf(out, "\"%08lx\"", (unsigned long)(caller->session >> 32));
    }
    json_put_integer(out, "retry_in_s", ms_ceil_seconds(wait_ms));
    buffer_putc(out, '}');
}

/* The route's longest attempt with no content, if that is well past its target's usual time. */
static void put_silence(struct buffer *out, const struct gateway *gateway,
                        const struct route *route) {
    const struct ledger *longest = NULL;
    bool is_busy = false;
    for (int i = 0; i < route->config->link_count; i++)
        is_busy |= route->targets[i]->counts.in_flight > 0;
    for (const struct ledger *ledger = NULL;
         is_busy && (ledger = requests_before(gateway, ledger));) {
        const struct context *context = ledger->context;
        if (context->route->record != route->record || ledger->link < 0 || ledger->has_content)
            continue;
        int64_t silent_ms = gateway_now(gateway) - ledger->since_ms,
                patience_ms = context_link(context, ledger->link)->timeouts.patience_ms;
        bool is_long =
            patience_ms && silent_ms >= patience_ms &&
            silent_ms / 3 >= context_target(context, ledger->link)->usual_ms[context->stream];
        if (is_long && (!longest || ledger->since_ms < longest->since_ms)) longest = ledger;
    }
    if (!longest) return;
    json_put(out, "silent", "{");
    json_put_text(out, "target", context_link(longest->context, longest->link)->label);
    json_put_integer(out, "for_ms", gateway_now(gateway) - longest->since_ms);
    buffer_putc(out, '}');
}

static void put_latest(struct buffer *out, const struct route_record *record, int64_t now_ms) {
    if (!record->latest.at_ms) return;
    json_put(out, "latest", "{");
    json_put_text(out, "outcome", outcome_name(record->latest.outcome));
    if (record->latest.target[0]) json_put_text(out, "target", record->latest.target);
    json_put(out, "fallback", record->latest.is_fallback ? "true" : "false");
    json_put_integer(out, "ago_ms", now_ms - record->latest.at_ms);
    buffer_putc(out, '}');
}

static void put_budgets(struct buffer *out, const struct gateway *gateway,
                        const struct client *client) {
    json_put(out, "budgets", "[");
    EACH_HOLDER (holder, gateway->routing->config) {
        for (enum period period = 0; period < PERIODS; period++) {
            if (holder->budgets[period] == 0 ||
                (client && !client->admin && holder != &client->holder))
                continue;
            json_put(out, NULL, "{");
            json_put_text(out, holder->kind, holder->name);
            json_put_text(out, "period", period_name(period));
            json_put_amount(out, "budget", holder->budgets[period]);
            json_put_amount(
                out, "spent",
                account_spent(account_of(&gateway->accounts, holder), period, unix_now_ms()));
            buffer_putc(out, '}');
        }
    }
    buffer_putc(out, ']');
}

static void put_store(struct buffer *out, struct history_state history) {
    json_put(out, "history", "{");
    json_put(out, "in_file", history.path ? "true" : "false");
    if (history.problem) json_put_text(out, "problem", history.problem);
    json_put_integer(out, "unrecorded", (int64_t)history.unrecorded);
    buffer_putc(out, '}');
}

static void put_cluster(struct buffer *out, const struct cluster *cluster) {
    json_put(out, "cluster", "{");
    json_put_text(out, "name", cluster->name);
    json_put(out, "connected", cluster->problem[0] ? "false" : "true");
    if (cluster->problem[0]) json_put_text(out, "problem", cluster->problem);
    json_put_integer(out, "ignored", (int64_t)cluster->ignored);
    json_put(out, "members", "[");
    for (size_t i = 0; i < cluster->member_count; i++) {
        json_put(out, NULL, i ? "{\"self\":false" : "{\"self\":true");
        json_put_text(out, "name", cluster->members[i].name);
        buffer_putc(out, '}');
    }
    buffer_puts(out, "]}");
}

static void put_route(struct buffer *out, const struct gateway *gateway,
                      const struct route *route) {
    const struct route_record *record = route->record;
    json_put(out, NULL, "{");
    json_put_text(out, "name", route->config->name);
    json_put(out, "requests", "{");
    for (enum outcome i = 0; i < OUTCOME_COUNT; i++)
        json_put_integer(out, outcome_name(i), (int64_t)record->requests[i]);
    buffer_putc(out, '}');
    json_put_integer(out, "activations", (int64_t)record->activations);
    json_put_integer(out, "waits", (int64_t)record->waits);
    json_put_integer(out, "trips", (int64_t)record->trips);
    json_put_integer(out, "served_by_fallback", (int64_t)record->served_by_fallback);
    put_latest(out, record, gateway_now(gateway));
    put_silence(out, gateway, route);
    json_put(out, "targets", "[");
    for (int i = 0; i < route->config->link_count; i++)
        put_target(out, gateway, &route->config->links[i], route->targets[i]);
    buffer_puts(out, "],\"tripped\":[");
    const spw_caller *caller;
    for (int i = 0; (caller = spw_memory_caller(gateway->memory, i)); i++)
        if (route_has_caller(route, caller)) put_if_tripped(out, gateway, caller);
    buffer_puts(out, "]}");
}

static uint64_t oldest_in_ring(uint64_t count, size_t size) {
    return count > size ? count - size : 0;
}

static void put_recent(struct buffer *out, const struct gateway *gateway) {
    const struct journal *journal = gateway->journal;
    json_put(out, "timeline", "[");
    for (uint64_t i = oldest_in_ring(gateway->timeline.mark_count, TIMELINE_MARKS);
         i < gateway->timeline.mark_count; i++) {
        const struct mark *mark = &gateway->timeline.marks[i % TIMELINE_MARKS];
        json_put(out, NULL, "{");
        json_put_integer(out, "ago_ms", gateway_now(gateway) - mark->at_ms);
        json_put_integer(out, "took_ms", mark->took_ms);
        json_put_text(out, "route", mark->route);
        if (mark->target[0]) json_put_text(out, "target", mark->target);
        json_put_text(out, "outcome", mark->what);
        buffer_putc(out, '}');
    }
    buffer_puts(out, "],\"events\":[");
    for (uint64_t i = oldest_in_ring(journal->recent_count, RECENT_EVENTS);
         i < journal->recent_count; i++) {
        json_put(out, NULL, "{");
        event_write_json(out, &journal->recent[i % RECENT_EVENTS]);
        buffer_putc(out, '}');
    }
    buffer_putc(out, ']');
}

void serve_status(struct gateway *gateway, struct conn *conn) {
    const struct routing *routing = gateway->routing;
    const struct client *client = access_client(routing->config, conn_request(conn));
    size_t held = gateway->budget.used;
    struct buffer out = reply_buffer(gateway);
    buffer_puts(&out, "{\"version\":\"" SPW_VERSION "\"");
    json_put_integer(&out, "uptime_s", (gateway_now(gateway) - gateway->started_ms) / 1000);
    json_put_integer(&out, "in_flight", (int64_t)gateway->in_flight);
    json_put_integer(&out, "bytes_held", (int64_t)held);
    json_put_integer(&out, "bytes_limit", (int64_t)gateway->budget.limit);
    json_put(&out, "routes", "[");
    for (size_t i = 0; i < routing->config->route_count; i++)
        if (client_may_use(client, routing->routes[i].config))
            put_route(&out, gateway, &routing->routes[i]);
    buffer_putc(&out, ']');
    json_put(&out, "admin", !client || client->admin ? "true" : "false");
    put_limits(&out, gateway);
    put_budgets(&out, gateway, client);
    put_store(&out, history_state(gateway->history));
    if (gateway->cluster.member_count) put_cluster(&out, &gateway->cluster);
    put_recent(&out, gateway);
    buffer_puts(&out, "}\n");
    reply_ok(gateway, conn, JSON_TYPE, &out);
}
