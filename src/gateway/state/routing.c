#include "gateway/state/routing.h"

#include <stdlib.h>
#include <xxhash.h>

static uint64_t mix(uint64_t hash, const char *text) {
    return XXH3_64bits_withSeed(text, span_of(text).len, hash + 1);
}

/* All that a target's health depends on. */
static uint64_t identity_of(const struct link *link) {
    const struct provider *p = link->provider;
    uint64_t hash = mix(mix(mix(p->auth, link->label), p->query), p->ca_file);
    for (size_t i = 0; i < ENDPOINT_COUNT; i++) hash = mix(hash, p->urls[i]);
    for (int i = 0; i < p->key_count; i++) hash = mix(hash, p->keys[i]);
    for (size_t i = 0; i < p->header_count; i++)
        hash = mix(mix(hash, p->headers[i].name), p->headers[i].value);
    return hash;
}

static struct target *find_target(const struct routing *routing, uint64_t identity) {
    for (size_t i = 0; routing && i < routing->target_count; i++)
        if (routing->targets[i].target->identity == identity) return routing->targets[i].target;
    return NULL;
}

static struct target *target_new(const struct link *link, uint64_t identity) {
    int keys = link->provider->key_count ? link->provider->key_count : 1;
    struct target *target = calloc(1, sizeof *target + (size_t)(1 + keys) * sizeof(struct cause));
    if (!target) return NULL;
    spw_target_init(&target->core, keys);
    target->identity = identity;
    return target;
}

static void target_release(struct target *target) {
    if (--target->refs > 0) return;
    for (size_t i = 0; i < SPW_MAX_REJECTIONS; i++) {
        if (target->rejections[i]) buffer_free(&target->rejections[i]->body);
        free(target->rejections[i]);
    }
    free(target);
}

static struct target *add_target(struct routing *routing, const struct link *link,
                                 const struct routing *previous) {
    uint64_t identity = identity_of(link);
    struct target *target = find_target(routing, identity);
    if (target) return target;
    target = find_target(previous, identity);
    if (!target) target = target_new(link, identity);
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

static bool add_route(struct routing *routing, size_t index, const struct routing *previous) {
    const struct route_config *config = &routing->config->routes[index];
    const struct route *old = named_route(previous, span_of(config->name));
    struct route *route = &routing->routes[index];
    route->config = config;
    route->state = old ? old->state : calloc(1, sizeof *route->state);
    if (!route->state) return false;
    route->state->refs++;
    for (int i = 0; i < config->link_count; i++) {
        route->targets[i] = add_target(routing, &config->links[i], previous);
        if (!route->targets[i]) return false;
        route->links[i] = (spw_link){&route->targets[i]->core, config->links[i].context_window};
    }
    route->core = (spw_route){&routing->config->policy, route->links, config->link_count,
                              &route->state->callers};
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
        struct route_state *state = routing->routes[i].state;
        if (state && --state->refs == 0) free(state);
    }
    config_free(routing->config);
}
