/* Probes go through a private gateway, so that they meet what real requests do: translation, quirks
 * and the classifier. */
#include "cli/probe.h"

#include "base/json_write.h"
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
    *client = (struct client){
        .name = "probe", .key = arena_printf(&config->arena, "%llx%llx", secret[0], secret[1])};
    config->routes = routes;
    config->route_count = count;
    config->clients = client;
    config->client_count = 1;
    config->policy.max_wait_ms = 0;
    config->policy.guard.throttle_ms = config->policy.guard.window_ms = PATIENCE_MS;
    return !config->arena.failed &&
           uv_ip4_addr("127.0.0.1", 0, (struct sockaddr_in *)&config->address) == 0;
}

static void print_result(const struct exchange *exchange, const char *label, int width,
                         int64_t took_ms) {
    spw_span reply = buffer_span(&exchange->reply), reason = buffer_span(&exchange->trail);
    while (span_find(reason, SPAN("="))) span_cut(&reason, '=');
    if (!reason.len) reason = exchange->timed_out ? SPAN("timeout") : SPAN("network");
    spw_span cause = spw_json_first(spw_json_get(spw_json_get(reply, "error"), "targets"));
    spw_judgement judgement = {0};
    if (exchange->status != 200)
        spw_classify(&(spw_reply){exchange->status, .body = reply.ptr, .body_len = reply.len},
                     &judgement);
    printf("  %-*s  %s%-17.*s%s %8s", width, label, exchange->status == 200 ? GREEN : RED,
           SPAN_ARG(reason), PLAIN, spw_duration_format(took_ms).text);
    if (exchange->status != 200)
        printf("  %s", cause.ptr          ? line_of(spw_json_get(cause, "message")).text
                       : exchange->status ? judgement.message
                                          : exchange->error);
    putchar('\n');
    fflush(stdout);
}

static bool probe(uv_loop_t *loop, const struct gateway *gateway, const struct route_config *route,
                  int width) {
    bool embeds = strstr(route->links->model, "embed") != NULL;
    char url[64], body[160];
    snprintf(url, sizeof url, "http://127.0.0.1:%d%s%s", gateway_port(gateway),
             USUAL_DIALECT->client_prefix,
             USUAL_DIALECT->endpoints[embeds ? PURPOSE_EMBED : PURPOSE_ANSWER].path);
    snprintf(body, sizeof body, "{\"model\":\"%s\",%s}", route->name,
             embeds
                 ? "\"input\":\"Hi\""
                 : "\"max_tokens\":16,\"messages\":[{\"role\":\"user\",\"content\":\"Say OK.\"}]");
    struct exchange exchange = {.url = url,
                                .key = gateway_config(gateway)->clients->key,
                                .body = span_of(body),
                                .patience_ms = PATIENCE_MS};
    uint64_t started_ns = uv_hrtime();
    remote_exchange(loop, &exchange);
    print_result(&exchange, route->links->label, width,
                 (int64_t)((uv_hrtime() - started_ns) / 1000000));
    buffer_free(&exchange.reply);
    buffer_free(&exchange.trail);
    return exchange.status == 200;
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
