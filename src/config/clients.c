/* Who may use the gateway, and how much. */
#include "config/loader.h"

#define SHORTEST_SAFE_KEY 16

void read_holder(struct document *d, const struct node *node, const char *kind, const char *name,
                 struct holder *holder, struct config *config) {
    const struct node *limits = node_field(node, "limits");
    *holder = (struct holder){kind, name, name_hash(span_of(kind), name_hash_nocase(span_of(name))),
                              .next = config->holders};
    config->holders = holder;
    read_budget(d, node_field(node, "budget"), holder, config);
    if (!expect_fields(d, limits, "concurrency|rpm|queue")) return;
    holder->limits.concurrency = (int)read_count(d, node_field(limits, "concurrency"), 1000000, 0);
    holder->limits.rpm = (int)read_count(d, node_field(limits, "rpm"), 100000000, 0);
    read_duration(d, node_field(limits, "queue"), true, &holder->limits.queue_ms);
    if (holder->limits.queue_ms && !holder->limits.concurrency && !holder->limits.rpm)
        document_fail(d, node_field(limits, "queue"),
                      "a queue needs a limit; add concurrency or rpm");
}

void read_clients(struct document *d, const struct node *node, struct config *config) {
    if (!expect_map(d, node, "{laptop: \"${LAPTOP_KEY}\"}")) return;
    config->clients = arena_array(d->arena, node->count, sizeof *config->clients);
    for (size_t i = 0; i < node->count && document_ok(d); i++) {
        const struct node *value = node->entries[i].value;
        bool detailed =
            value->kind == NODE_MAP && expect_fields(d, value, "key|admin|routes|limits|budget");
        const struct node *key = detailed ? node_field(value, "key") : value;
        if (!key) document_fail(d, value, "this client needs a key, as in {key: \"${KEY}\"}");
        struct client client = {read_text(d, node->entries[i].key, ""),
                                key ? read_key(d, key, config) : "",
                                .admin = read_flag(d, node_field(value, "admin"), false)};

        for (size_t k = 0; k < i; k++)
            if (strcmp(config->clients[k].key, client.key) == 0)
                document_fail(d, key, "\"%s\" has the same key; give each client its own",
                              config->clients[k].name);
        config->clients[config->client_count++] = client;
        read_holder(d, value, "client", client.name, &config->clients[i].holder, config);
    }
}

static const struct route_config *find_route(struct document *d, const struct node *node,
                                             const struct config *config) {
    spw_span name = span_of(read_text(d, node, ""));
    struct buffer known = {0};
    for (size_t i = 0; i < config->route_count; i++)
        if (span_is_nocase(name, config->routes[i].name)) return &config->routes[i];
    for (size_t i = 0; i < config->route_count; i++)
        buffer_printf(&known, "%s|", config->routes[i].name);
    fail_unknown(d, node, "route", name, arena_adopt(d->arena, &known));
    return NULL;
}

void check_clients(struct document *d, const struct node *node, struct config *config) {
    for (size_t i = 0; i < config->client_count && document_ok(d); i++) {
        struct client *client = &config->clients[i];
        const struct node *routes = node_field(node->entries[i].value, "routes");
        if (strlen(client->key) < SHORTEST_SAFE_KEY && !host_is_loopback(span_of(config->host)))
            document_warn(d, node->entries[i].key,
                          "the key of %s is short enough to be guessed from the network; make one "
                          "with: openssl rand -hex 24",
                          client->name);
        if (routes)
            client->routes =
                arena_array(d->arena, node_item_count(routes), sizeof(struct route_config *));
        for (size_t k = 0; k < node_item_count(routes) && document_ok(d); k++)
            client->routes[client->route_count++] = find_route(d, node_item(routes, k), config);
    }
}

bool client_may_use(const struct client *client, const struct route_config *route) {
    for (size_t i = 0; client && i < client->route_count; i++)
        if (client->routes[i] == route) return true;
    return !client || !client->routes;
}
