/* POST /reset, whose body may name a target or a provider. */
#include "base/json_write.h"
#include "core/json/json.h"
#include "gateway/access.h"
#include "gateway/admin/admin.h"

/* A body that is misspelt must not reset everything. */
static bool read_name(const struct http_request *http, struct buffer *name) {
    spw_span body = span_trim(buffer_span(&http->body)), key, value;
    spw_json_cursor members = spw_json_open(body);
    while (spw_json_member(&members, &key, &value)) {
        if (!spw_json_is(key, "target") || !json_inner(value).len || value.len > 1024 || name->len)
            return false;
        json_unescape(name, json_inner(value));
    }
    return !http->query.len && !name->failed && (!body.len || spw_json_close(&members));
}

static bool is_named(const char *label, spw_span name) {
    spw_span rest = span_of(label);
    return !name.len || span_is_nocase(name, label) ||
           span_equal_nocase(name, span_cut(&rest, '/'));
}

static void lift_trips(struct gateway *gateway, const struct route *route, spw_span name) {
    bool is_concerned = false;
    for (int i = 0; i < route->config->link_count; i++)
        is_concerned |= is_named(route->config->links[i].label, name);
    const spw_caller *caller;
    for (int i = 0; is_concerned && (caller = spw_memory_caller(gateway->memory, i)); i++)
        if (route_has_caller(route, caller)) spw_memory_forgive(gateway->memory, i);
}

static void reset(struct gateway *gateway, struct conn *conn, spw_span name) {
    const struct routing *routing = gateway->routing;
    struct buffer out = {0}, known = {0};
    size_t count = 0;
    buffer_puts(&out, "{\"reset\":[");
    for (size_t i = 0; i < routing->target_count; i++) {
        const struct link *link = routing->targets[i].link;
        buffer_printf(&known, "%s%s", i ? ", " : "", link->label);
        if (!is_named(link->label, name)) continue;
        target_reset(routing->targets[i].target, gateway->memory);
        json_put_text(&out, NULL, link->label);
        count++;
    }
    for (const struct match *match = gateway->matches.all;
         match < gateway->matches.all + gateway->matches.count; match++) {
        const struct target *pattern = routing_target(routing, match->pattern);
        if (!is_named(match->target->label, name) && !(pattern && is_named(pattern->label, name)))
            continue;
        target_reset(match->target, gateway->memory);
        json_put_text(&out, NULL, match->target->label);
        count++;
    }
    buffer_puts(&out, "]}\n");
    for (size_t i = 0; i < routing->config->route_count; i++)
        lift_trips(gateway, &routing->routes[i], name);
    if (count) {
        journal_add(gateway->journal, EVENT_NOTICE, (struct subject){0}, "reset %.*s",
                    SPAN_ARG(name.len ? name : SPAN("every target")));
        reply_ok(gateway, conn, JSON_TYPE, &out);
    } else {
        refuse(gateway, conn, 404, "unknown_target",
               "\"%.*s\" is no target or provider; the targets are: %s",
               SPAN_ARG(span_first(name, 80)), buffer_text(&known));
    }
    buffer_free(&out);
    buffer_free(&known);
}

void serve_reset(struct gateway *gateway, struct conn *conn) {
    const struct config *config = gateway->routing->config;
    const struct client *client = access_client(config, conn_request(conn));
    struct buffer name = {0};
    if (config->client_count && !(client && client->admin))
        refuse(gateway, conn, 403, "forbidden", "only a client with `admin: true` may reset");
    else if (!read_name(conn_request(conn), &name))
        refuse(gateway, conn, 400, "invalid_request",
               "send no query, and either no body or {\"target\": \"provider/model\"}");
    else
        reset(gateway, conn, span_trim(buffer_span(&name)));
    buffer_free(&name);
}
