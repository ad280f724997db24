#include "gateway/state/routing.h"

#include <stdlib.h>

static struct target *find_target(const struct routing *routing, uint64_t identity) {
    for (size_t i = 0; routing && i < routing->target_count; i++)
        if (routing->targets[i].target->identity == identity) return routing->targets[i].target;
    return NULL;
}

static struct target *add_target(struct routing *routing, const struct link *link,
                                 const struct routing *previous) {
    uint64_t identity = target_identity(link);
    struct target *target = find_target(routing, identity);
    if (target) return target;
    target = find_target(previous, identity);
    if (!target) target = target_new(link);
    if (!target) return NULL;
    target->refs++;
    routing->targets[routing->target_count++] = (struct named_target){link, target};
    return target;
}

static struct route *named_route(const struct routing *routing, spw_span name) {
    for (size_t i = 0; routing && i < routing->config->route_count; i++)
        if (span_is_nocase(name, routing->config->routes[i].name)) return &routing->routes[i];
    return NULL;
}

struct route *routing_route(const struct routing *routing, spw_span name) {
    struct route *route = named_route(routing, name);
    return route ? route : named_route(routing, SPAN("*"));
}

static struct route_record *record_new(void) {
    struct route_record *record = calloc(1, sizeof *record + spw_memory_size());
    if (record) record->memory = spw_memory_init(record->memory_storage);
    return record;
}

static bool add_route(struct routing *routing, size_t index, const struct routing *previous) {
    const struct route_config *config = &routing->config->routes[index];
    const struct route *old = named_route(previous, span_of(config->name));
    struct route *route = &routing->routes[index];
    route->config = config;
    route->serial = routing->serial;
    route->record = old ? old->record : record_new();
    if (!route->record) return false;
    route->record->refs++;
    for (int i = 0; i < config->link_count; i++) {
        route->targets[i] = add_target(routing, &config->links[i], previous);
        if (!route->targets[i]) return false;
        route->links[i] = (spw_link){&route->targets[i]->core, config->links[i].context_window};
    }
    route->core = (spw_route){&routing->config->policy, route->links, config->link_count, NULL};
    return true;
}

struct routing *routing_new(struct config *config, const struct routing *previous) {
    size_t links = 0;
    for (size_t i = 0; i < config->route_count; i++) links += (size_t)config->routes[i].link_count;
    struct routing *routing = arena_array(&config->arena, 1, sizeof *routing);
    struct route *routes = arena_array(&config->arena, config->route_count, sizeof *routes);
    struct named_target *targets = arena_array(&config->arena, links, sizeof *targets);
    if (config->arena.failed) {
        config_free(config);
        return NULL;
    }
    *routing = (struct routing){.refs = 1,
                                .serial = previous ? previous->serial + 1 : 0,
                                .config = config,
                                .routes = routes,
                                .targets = targets};
    for (size_t i = 0; i < config->route_count; i++) {
        if (add_route(routing, i, previous)) continue;
        routing_release(routing);
        return NULL;
    }
    return routing;
}

void routing_release(struct routing *routing) {
    if (--routing->refs > 0) return;
    for (size_t i = 0; i < routing->target_count; i++) target_release(routing->targets[i].target);
    for (size_t i = 0; i < routing->config->route_count; i++) {
        struct route_record *record = routing->routes[i].record;
        if (record && --record->refs == 0) free(record);
    }
    config_free(routing->config);
}
