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

static void reset(struct gateway *gateway, struct conn *conn, spw_span name) {
    const struct routing *routing = gateway->routing;
    struct buffer out = {0}, known = {0};
    size_t count = 0;
    buffer_puts(&out, "{\"reset\":[");
    for (size_t i = 0; i < routing->target_count; i++) {
        const struct link *link = routing->targets[i].link;
        buffer_printf(&known, "%s%s", i ? ", " : "", link->label);
        if (name.len && !span_is_nocase(name, link->label) &&
            !span_is_nocase(name, link->provider->name))
            continue;
        spw_target_reset(&routing->targets[i].target->core);
        json_put_text(&out, NULL, link->label);
        count++;
    }
    buffer_puts(&out, "]}\n");
    if (count) {
        journal_add(gateway->journal, EVENT_NOTICE, (struct subject){0}, "reset %.*s",
                    SPAN_ARG(name.len ? name : SPAN("every target")));
        reply_ok(conn, JSON_TYPE, &out);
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
