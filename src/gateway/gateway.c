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

void gateway_name_request(struct gateway *gateway, char id[REQUEST_ID_SIZE]) {
    uint64_t hash = hash_mix(gateway->id_seed, ++gateway->request_count);
    for (size_t i = 0; i < REQUEST_ID_SIZE - 1; i++, hash >>= 4)
        id[i] = "0123456789abcdef"[hash & 15];
    id[REQUEST_ID_SIZE - 1] = '\0';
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
    upstream_shed(gateway->upstream);
    heap_trim(&gateway->budget);
}

static void on_release(struct budget *budget) {
    struct gateway *gateway = CONTAINER_OF(budget, struct gateway, budget);
    if (gateway->closing) return;
    if (!list_empty(&budget->waiting)) gateway_wake_soon(gateway);
    if (!uv_is_active((uv_handle_t *)&gateway->trimmer))
        uv_timer_start(&gateway->trimmer, trim, TRIM_MS, 0);
}

static void apply_limits(struct gateway *gateway) {
    const struct config *config = gateway->routing->config;
    gateway->budget.limit = config->memory_limit;
    accounts_limit(&gateway->accounts, config);
    server_set_limits(gateway->server, (struct server_limits){
                                           config->body_limit, config->connection_limit,
                                           config->timeouts.client_ms, config->policy.max_wait_ms});
    on_release(&gateway->budget);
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
    gateway->refs = 2;

    uint64_t random[3] = {0};
    gateway->upstream = upstream_open(loop);
    if (gateway->upstream && accounts_open(&gateway->accounts, config))
        *error = uv_random(NULL, NULL, random, sizeof random, 0, NULL);
    gateway->seed = random[0];
    gateway->id_seed = random[2];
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
    return gateway;
}

bool gateway_reload(struct gateway *gateway, struct config *config) {
    struct routing *routing = routing_new(config, gateway->routing);
    if (!routing) return false;
    if (!accounts_open(&gateway->accounts, config)) {
        routing_release(routing);
        return false;
    }
    routing_release(gateway->routing);
    gateway->routing = routing;
    apply_limits(gateway);
    return true;
}

static void report_empty(void *context) {
    struct gateway *gateway = context;
    gateway->on_empty(gateway->on_empty_context);
}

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
    free(gateway->memory);
    free(gateway);
}

static void on_handle_closed(uv_handle_t *handle) { gateway_release(handle->data); }

void gateway_close(struct gateway *gateway) {
    gateway->closing = true;
    if (gateway->server) server_close(gateway->server);
    if (gateway->upstream) upstream_close(gateway->upstream);
    uv_close((uv_handle_t *)&gateway->waker, on_handle_closed);
    uv_close((uv_handle_t *)&gateway->trimmer, on_handle_closed);
}
