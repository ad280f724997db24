#include "gateway/state/routing.h"

#include <stdlib.h>

static struct target *find_target(const struct routing *routing, uint64_t identity) {
    size_t place = routing ? index_find(&routing->by_identity, identity) : INDEX_NONE;
    return place == INDEX_NONE ? NULL : routing->targets[place].target;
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
    index_put(&routing->by_identity, identity, routing->target_count);
    routing->targets[routing->target_count++] = (struct named_target){link, target};
    return target;
}

static struct route *named_route(const struct routing *routing, spw_span name) {
    size_t place = routing ? index_find(&routing->by_name, name_hash_nocase(name)) : INDEX_NONE;
    if (place == INDEX_NONE || !span_is_nocase(name, routing->config->routes[place].name))
        return NULL;
    return &routing->routes[place];
}

struct route *routing_route(const struct routing *routing, spw_span name) {
    struct route *route = named_route(routing, name);
    return route ? route : named_route(routing, SPAN("*"));
}

/* Takes `targets`, which lie in the config's arena. */
static bool make_chain(struct routing *routing, struct route *route, enum purpose purpose,
                       struct target **targets) {
    const struct route_config *config = route->config;
    spw_link *links =
        arena_array(&routing->config->arena, (size_t)config->link_count, sizeof *links);
    if (!links) return false;
    for (int i = 0; i < config->link_count; i++)
        links[i] = (spw_link){&targets[i]->core, config->links[i].context_window};
    route->chains[purpose] =
        (struct chain){{config->policy, links, config->link_count, NULL}, targets};
    return true;
}

static struct target **new_targets(struct routing *routing, const struct route *route) {
    return arena_array(&routing->config->arena, (size_t)route->config->link_count,
                       sizeof(struct target *));
}

const struct chain *routing_chain(struct routing *routing, struct route *route,
                                  enum purpose purpose) {
    if (route->chains[purpose].targets) return &route->chains[purpose];
    struct target **targets = new_targets(routing, route);
    if (!targets) return NULL;
    for (int i = 0; i < route->config->link_count; i++) {
        targets[i] = target_for(route_target(route, i), &route->config->links[i], purpose);
        if (!targets[i]) return NULL;
    }
    return make_chain(routing, route, purpose, targets) ? &route->chains[purpose] : NULL;
}

static bool add_route(struct routing *routing, size_t index, const struct routing *previous) {
    const struct route_config *config = &routing->config->routes[index];
    const struct route *old = named_route(previous, span_of(config->name));
    struct route *route = &routing->routes[index];
    index_put(&routing->by_name, name_hash_nocase(span_of(config->name)), index);
    route->config = config;
    route->serial = routing->serial;
    route->record = old ? old->record : calloc(1, sizeof *route->record);
    if (!route->record) return false;
    route->record->refs++;
    if (!old) route->record->number = routing->routes_numbered++;
    struct target **targets = new_targets(routing, route);
    if (!targets) return false;
    for (int i = 0; i < config->link_count; i++) {
        targets[i] = add_target(routing, &config->links[i], previous);
        if (!targets[i]) return false;
    }
    return make_chain(routing, route, PURPOSE_ANSWER, targets);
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
                                .routes_numbered = previous ? previous->routes_numbered : 0,
                                .config = config,
                                .routes = routes,
                                .targets = targets};
    for (size_t i = 0; i < config->route_count; i++) {
        if (add_route(routing, i, previous) && !routing->by_name.slots.failed &&
            !routing->by_identity.slots.failed)
            continue;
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
    index_free(&routing->by_name);
    index_free(&routing->by_identity);
    config_free(routing->config);
}
