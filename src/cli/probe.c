/* Probes go through a private gateway, so that they meet what real requests do: translation, quirks
 * and the classifier. */
#include "cli/probe.h"

#include "base/json_write.h"
#include "cli/rehearsal.h"
#include "cli/remote.h"
#include "core/json/json.h"
#include "core/millis.h"
#include "gateway/gateway.h"

#include <stdlib.h>

#define PATIENCE_MS 120000 /* a local model may have to load first */

/* Each target becomes a route of its own with no last resort, behind a key that nobody else has. */
static bool isolate_targets(struct config *config) {
    struct route_config *routes =
        arena_array(&config->arena, config->route_count * SPW_MAX_TARGETS, sizeof *routes);
    struct client *client = arena_array(&config->arena, 1, sizeof *client);
    unsigned long long secret[2];
    if (!routes || !client || uv_random(NULL, NULL, secret, sizeof secret, 0, NULL) != 0)
        return false;
    size_t count = 0;
    for (const struct route_config *route = config->routes;
         route < config->routes + config->route_count; route++) {
        for (struct link *link = route->links; link < route->links + route->link_count; link++) {
            size_t twin = 0;
            while (twin < count && strcmp(routes[twin].links->label, link->label) != 0) twin++;
            if (twin < count) continue;
            routes[count++] =
                (struct route_config){.name = arena_printf(&config->arena, "%zu", twin),
                                      .links = link,
                                      .link_count = 1,
                                      .policy = &config->policy};
        }
    }
    *client =
        (struct client){.name = "probe",
                        .admin = true,
                        .key = arena_printf(&config->arena, "%llx%llx", secret[0], secret[1])};
    client->holder = (struct holder){"client", client->name, .next = config->holders};
    config->holders = &client->holder;
    config->history_file = config->cluster.name = NULL;
    config->receiver_count = 0;
    config->routes = routes;
    config->route_count = count;
    config->clients = client;
    config->client_count = 1;
    config->policy.max_wait_ms = config->timeouts.keep_alive_ms = 0;
    /* No last resort can start in time, and no failure is remembered long enough to be paced. */
    config->policy.guard.throttle_ms = PATIENCE_MS;
    config->policy.guard.window_ms = 1;
    return !config->arena.failed &&
           uv_ip4_addr("127.0.0.1", 0, (struct sockaddr_in *)&config->address) == 0;
}

/* The reason, or else our own word for a request that reached no provider. */
static spw_span outcome_of(const struct exchange *exchange, const spw_judgement *judgement) {
    spw_span last = buffer_span(&exchange->trail);
    while (span_find(last, SPAN("="))) span_cut(&last, '=');
    if (exchange->status == 200 && judgement->reason != SPW_REASON_OK) return SPAN("stream_broken");
    if (last.len) return last;
    return exchange->timed_out ? SPAN("timeout") : SPAN("network");
}

enum result { WORKS, REFUSED, DOWN };

/* `repairs` is the list that status has for the target. */
static enum result print_result(const struct exchange *exchange, spw_span repairs,
                                int64_t took_ms) {
    spw_span reply = buffer_span(&exchange->reply);
    spw_judgement judgement;
    spw_classify(&(spw_reply){exchange->status, .body = reply.ptr, .body_len = reply.len},
                 &judgement);
    spw_span outcome = outcome_of(exchange, &judgement);
    spw_span cause = spw_json_first(spw_json_get(spw_json_get(reply, "error"), "targets"));
    bool works = span_is(outcome, "ok");
    if (works && repairs.ptr) outcome = SPAN("repaired");
    printf("%s%-17.*s%s %8s", works ? GREEN : RED, SPAN_ARG(outcome), PLAIN,
           spw_duration_format(took_ms).text);
    spw_json_cursor each = spw_json_open(repairs);
    for (spw_span repair; spw_json_element(&each, &repair);) printf("  %s", line_of(repair).text);
    if (cause.ptr)
        printf("  %s", line_of(spw_json_get(cause, "message")).text);
    else if (!works)
        printf("  %s", exchange->status ? judgement.message : exchange->error);
    putchar('\n');
    fflush(stdout);
    if (works) return WORKS;
    return exchange->status == 400 || exchange->status == 422 ? REFUSED : DOWN;
}

static struct exchange ask(uv_loop_t *loop, const struct gateway *gateway, const char *path,
                           spw_span body) {
    char url[160];
    snprintf(url, sizeof url, "http://127.0.0.1:%d%s", gateway_port(gateway), path);
    struct exchange exchange = {.url = url,
                                .key = gateway_config(gateway)->clients->key,
                                .body = body,
                                .patience_ms = PATIENCE_MS};
    remote_exchange(loop, &exchange);
    exchange.url = NULL;
    return exchange;
}

/* Only the target in rehearsal has any. */
static spw_span repairs_in(spw_span status) {
    spw_json_cursor routes = spw_json_open(spw_json_get(status, "routes"));
    spw_span route, targets, repairs = NO_SPAN;
    while (!repairs.ptr && JSON_PICK_NEXT(&routes, &route, {"targets", &targets}))
        repairs = spw_json_get(spw_json_first(targets), "repairs");
    return repairs;
}

static enum result rehearse(uv_loop_t *loop, const struct gateway *gateway, const char *model,
                            const struct dialect *dialect, enum purpose purpose) {
    /* So that each dialect shows its own repairs. */
    struct exchange exchange = ask(loop, gateway, "/reset", SPAN("{}"));
    exchange_free(&exchange);

    struct buffer path = {0}, body = {0};
    buffer_puts(&path, dialect->client_prefix);
    dialect_write_path(&path, dialect, purpose, model, true);
    rehearsal_write(&body, dialect, purpose, model);
    uint64_t started_ns = uv_hrtime();
    exchange = ask(loop, gateway, buffer_text(&path), buffer_span(&body));
    int64_t took_ms = (int64_t)((uv_hrtime() - started_ns) / 1000000);
    struct exchange status = ask(loop, gateway, "/status", NO_SPAN);
    enum result result = print_result(&exchange, repairs_in(buffer_span(&status.reply)), took_ms);
    exchange_free(&status);
    exchange_free(&exchange);
    buffer_free(&path);
    buffer_free(&body);
    return result;
}

/* A target that is down would fail every dialect alike, so it gets one request. */
static bool probe(uv_loop_t *loop, const struct gateway *gateway, const struct route_config *route,
                  int width) {
    if (route->links->is_pattern) {
        printf("  %-*s  not tried; to rehearse it, name a model in place of the *\n", width,
               route->links->label);
        return true;
    }
    bool embeds = strstr(route->links->model, "embed") != NULL, all_work = true;
    enum result result = WORKS;
    for (size_t i = 0; i < (embeds ? 1 : CLIENT_DIALECT_COUNT) && result != DOWN; i++) {
        printf("  %-*s  %-10s  ", width, i ? "" : route->links->label,
               embeds ? "embeddings" : dialects[i]->name);
        result = rehearse(loop, gateway, route->name, dialects[i],
                          embeds ? PURPOSE_EMBED : PURPOSE_ANSWER);
        all_work &= result == WORKS;
    }
    return all_work;
}

bool probe_targets(struct config *config) {
    static struct journal journal;
    uv_loop_t loop;
    int error = UV_ENOMEM, width = 0;
    if (!isolate_targets(config) || uv_loop_init(&loop) != 0)
        exit(cli_fail("cannot prepare the probes"));
    journal_open(&journal, &loop, (struct journal_options){.level = LEVEL_ERROR});
    struct gateway *gateway = gateway_open(&loop, config, &journal, &error);
    if (!gateway) exit(cli_fail("cannot prepare the probes: %s", uv_strerror(error)));

    for (size_t i = 0; i < config->route_count; i++)
        width = (int)ms_max(width, (int64_t)strlen(config->routes[i].links->label));
    printf("\n%sProbes%s\n", BOLD, PLAIN);
    bool all_answered = true;
    for (size_t i = 0; i < config->route_count; i++)
        all_answered &= probe(&loop, gateway, &config->routes[i], width);
    gateway_close(gateway);
    journal_close(&journal);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return all_answered;
}
