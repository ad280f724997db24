#include "core/hash.h"
#include "gateway/instance.h"
#include "gateway/request/request.h"
#include "gateway/state/heap.h"

#include <stdlib.h>
#include <xxhash.h>

#define TRIM_MS 1000
#define BUSY_TRIM_MS 10000

uint64_t gateway_hash(const struct gateway *gateway, spw_span bytes, uint64_t so_far) {
    return XXH3_64bits_withSeed(bytes.ptr, bytes.len, gateway->seed ^ so_far);
}

/* Its time, and then bits that differ from one instance to the next. */
uint64_t gateway_name_request(struct gateway *gateway, char id[REQUEST_ID_SIZE]) {
    uint64_t fresh =
        id_at(unix_now_ms()) |
        hash_mix(gateway->news.origin, ++gateway->request_count) >> (64 - ID_COUNT_BITS + 1);
    bool is_same_ms = fresh >> ID_COUNT_BITS == gateway->latest_id >> ID_COUNT_BITS;
    gateway->latest_id = is_same_ms ? gateway->latest_id + 1 : fresh;
    for (int i = 0; i < REQUEST_ID_SIZE - 1; i++)
        id[i] = "0123456789abcdef"[gateway->latest_id >> (60 - 4 * i) & 15];
    id[REQUEST_ID_SIZE - 1] = '\0';
    return gateway->latest_id;
}

int gateway_port(const struct gateway *gateway) { return server_port(gateway->server); }
const struct config *gateway_config(const struct gateway *gateway) {
    return gateway->routing->config;
}

static void wake(uv_idle_t *waker) {
    uv_idle_stop(waker);
    struct gateway *gateway = waker->data;
    budget_wake(&gateway->budget);
    requests_run_queued(gateway);
}

void gateway_wake_soon(struct gateway *gateway) {
    if (!gateway->closing) uv_idle_start(&gateway->waker, wake);
}

/* While requests keep coming they would take the memory again, so it is given back less often. */
static void trim(uv_timer_t *trimmer) {
    struct gateway *gateway = trimmer->data;
    bool is_busy = gateway->request_count != gateway->requests_at_check;
    gateway->requests_at_check = gateway->request_count;
    if (is_busy && gateway_now(gateway) - gateway->trimmed_ms < BUSY_TRIM_MS) {
        uv_timer_start(trimmer, trim, TRIM_MS, 0);
        return;
    }
    gateway->trimmed_ms = gateway_now(gateway);
    /* The watches of closed connections are freed later, and until then each pins a page. */
    if (upstream_shed(gateway->upstream)) uv_timer_start(trimmer, trim, TRIM_MS, 0);
    heap_trim(&gateway->budget);
}

static void on_release(struct budget *budget) {
    struct gateway *gateway = CONTAINER_OF(budget, struct gateway, budget);
    if (gateway->closing) return;
    if (!list_empty(&budget->waiting)) gateway_wake_soon(gateway);
    if (!uv_is_active((uv_handle_t *)&gateway->trimmer))
        uv_timer_start(&gateway->trimmer, trim, TRIM_MS, 0);
}

static void on_key_fetched(struct keyring *keyring) {
    struct gateway *gateway = CONTAINER_OF(keyring, struct gateway, keyring);
    if (!gateway->closing) requests_run_all(gateway);
}

/* Keys that change are redacted as its own are. */
static void share_secrets(struct gateway *gateway, struct config *config) {
    struct secret **end = &config->secrets;
    while (*end) end = &(*end)->next;
    if (config->has_changing_keys) *end = &gateway->keyring.secrets;
}

static void apply_limits(struct gateway *gateway) {
    const struct config *config = gateway->routing->config;
    gateway->budget.limit = config->memory_limit;
    cluster_share_limits(gateway);
    history_keep(gateway->history, config->history_keep_ms);
    server_set_limits(gateway->server, (struct server_limits){
                                           config->body_limit, config->connection_limit,
                                           config->timeouts.client_ms, config->policy.max_wait_ms});
    on_release(&gateway->budget);
}

static void on_history_problem(void *context, const char *problem) {
    struct gateway *gateway = context;
    const char *path = history_state(gateway->history).path;
    if (problem[0]) {
        journal_add(gateway->journal, EVENT_ERROR, (struct subject){0},
                    "the history %s cannot be written: %s; requests are served, but not recorded",
                    path ? path : "in memory", problem);
        return;
    }
    journal_add(gateway->journal, EVENT_NOTICE, (struct subject){0},
                "the history is being written again");
    news_repeat(gateway);
}

static void on_saved(void *gateway, spw_span line, int64_t age_ms) {
    news_hear_saved(gateway, line, age_ms);
}

struct gateway *gateway_open(uv_loop_t *loop, struct config *config, struct journal *journal,
                             int *error) {
    struct routing *routing = routing_new(config, NULL);
    struct gateway *gateway = routing ? calloc(1, sizeof *gateway) : NULL;
    *error = UV_ENOMEM;
    void *memory = gateway ? malloc(spw_memory_size()) : NULL;
    if (!memory) {
        if (routing) routing_release(routing);
        free(gateway);
        return NULL;
    }
    gateway->loop = loop;
    gateway->memory = spw_memory_init(memory);
    list_init(&gateway->requests);
    gateway->routing = routing;
    gateway->journal = journal;
    gateway->started_ms = gateway_now(gateway);
    budget_init(&gateway->budget, config->memory_limit, on_release);
    gateway->budget.on_growth = heap_make_room;
    uv_idle_init(loop, &gateway->waker);
    uv_timer_init(loop, &gateway->trimmer);
    gateway->waker.data = gateway->trimmer.data = gateway;
    gateway->refs = 3;
    uv_timer_init(loop, &gateway->news.timer);
    gateway->news.timer.data = gateway;
    gateway->history =
        history_open(loop, &(struct history_options){config->history_file, config->history_keep_ms,
                                                     on_history_problem, on_saved, gateway});

    uint64_t random[3] = {0};
    gateway->upstream = upstream_open(loop);
    errands_init(&gateway->errands, loop, gateway->upstream);
    notices_init(&gateway->notices, &gateway->errands, journal);
    keyring_init(&gateway->keyring, &gateway->errands, on_key_fetched);
    share_secrets(gateway, config);
    if (gateway->upstream && gateway->history && accounts_open(&gateway->accounts, config))
        *error = uv_random(NULL, NULL, random, sizeof random, 0, NULL);
    gateway->seed = random[0];
    gateway->news.origin = random[2];
    snprintf(gateway->via, sizeof gateway->via, "1.1 spillway-%016llx",
             (unsigned long long)random[1]);
    if (!*error)
        gateway->server = server_open(loop, (struct sockaddr *)&config->address, &gateway->budget,
                                      &endpoints, gateway, error);
    if (!gateway->server) {
        gateway_close(gateway);
        return NULL;
    }
    gateway->refs++;
    apply_limits(gateway);
    history_load(gateway->history);
    cluster_open(gateway);
    return gateway;
}

bool gateway_reload(struct gateway *gateway, struct config *config) {
    struct routing *routing = routing_new(config, gateway->routing);
    if (!routing) return false;
    if (!accounts_open(&gateway->accounts, config)) {
        routing_release(routing);
        return false;
    }
    if (!span_equal(span_of(config->history_file), span_of(history_state(gateway->history).path)))
        journal_add(gateway->journal, EVENT_WARNING, (struct subject){0},
                    "a change of history.file needs a restart");
    if (cluster_identity(&config->cluster) != gateway->cluster.identity)
        journal_add(gateway->journal, EVENT_WARNING, (struct subject){0},
                    "a change of `cluster` needs a restart");
    routing_release(gateway->routing);
    gateway->routing = routing;
    share_secrets(gateway, config);
    apply_limits(gateway);
    return true;
}

static bool leads_to(const struct route *route, const struct target *target) {
    spw_span rest = span_of(target->label), provider = span_cut(&rest, '/');
    for (int i = 0; i < route->config->link_count; i++) {
        const struct link *link = &route->config->links[i];
        if (route->targets[i] == target ||
            (link->is_pattern && span_is(provider, link->provider->name)))
            return true;
    }
    return false;
}

void gateway_reset_target(struct gateway *gateway, struct target *target) {
    const struct routing *routing = gateway->routing;
    const spw_caller *caller;
    target_reset(target, gateway->memory);
    notices_forget(&gateway->notices, target->label);
    for (size_t r = 0; r < routing->config->route_count && spw_memory_caller(gateway->memory, 0);
         r++) {
        if (!leads_to(&routing->routes[r], target)) continue;
        for (int i = 0; (caller = spw_memory_caller(gateway->memory, i)); i++)
            if (route_has_caller(&routing->routes[r], caller))
                spw_memory_forgive(gateway->memory, i);
    }
}

static void report_empty(void *context) {
    struct gateway *gateway = context;
    gateway->on_empty(gateway->on_empty_context);
}

void gateway_turn_unready(struct gateway *gateway) { gateway->is_unready = true; }

void gateway_drain(struct gateway *gateway, void (*on_empty)(void *context), void *context) {
    gateway->on_empty = on_empty;
    gateway->on_empty_context = context;
    gateway->draining = true;
    requests_run_all(gateway);
    server_drain(gateway->server, report_empty);
}

void gateway_cut(struct gateway *gateway) {
    gateway->is_cutting = true;
    server_refuse_unread(gateway->server);
    requests_run_all(gateway);
}

void gateway_release(struct gateway *gateway) {
    if (--gateway->refs > 0) return;
    routing_release(gateway->routing);
    rejections_free(&gateway->rejections);
    accounts_free(&gateway->accounts);
    matches_free(&gateway->matches);
    keyring_free(&gateway->keyring);
    vector_free(&gateway->pauses.all);
    free(gateway->memory);
    free(gateway);
}

static void on_handle_closed(uv_handle_t *handle) { gateway_release(handle->data); }

void gateway_close(struct gateway *gateway) {
    gateway->closing = true;
    if (gateway->server) server_close(gateway->server);
    notices_close(&gateway->notices);
    errands_cancel(&gateway->errands);
    if (gateway->server) news_tell_spending(gateway);
    cluster_close(gateway);
    if (gateway->history) history_close(gateway->history);
    if (gateway->upstream) upstream_close(gateway->upstream);
    uv_close((uv_handle_t *)&gateway->news.timer, on_handle_closed);
    uv_close((uv_handle_t *)&gateway->waker, on_handle_closed);
    uv_close((uv_handle_t *)&gateway->trimmer, on_handle_closed);
}
