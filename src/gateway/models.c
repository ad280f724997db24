/* The routes as a list of models, with the fields of both OpenAI's and Anthropic's SDKs. */
#include "gateway/models.h"
#include "base/json_write.h"

#include <curl/curl.h>

/* An overflow moves on to a larger target, so the largest is what the route can take. */
static int64_t context_window(const struct route_config *route) {
    int64_t largest = 0;
    for (int i = 0; i < route->link_count; i++)
        if (route->links[i].context_window > largest) largest = route->links[i].context_window;
    return largest;
}

static void put_model(struct buffer *out, spw_span name, const struct route_config *route) {
    static const char *const size_keys[] = {"context_length", "context_window", "max_input_tokens"};
    json_put(out, NULL,
             "{\"object\":\"model\",\"type\":\"model\",\"owned_by\":\"spillway\","
             "\"created\":0,\"created_at\":\"1970-01-01T00:00:00Z\"");
    json_put_span(out, "id", name);
    json_put_span(out, "display_name", name);
    for (size_t i = 0; i < COUNT_OF(size_keys) && context_window(route); i++)
        json_put_integer(out, size_keys[i], context_window(route));
    buffer_putc(out, '}');
}

void serve_models(struct gateway *gateway, struct conn *conn) {
    const struct config *config = gateway->routing->config;
    struct buffer out = reply_buffer(gateway);
    buffer_puts(&out, "{\"object\":\"list\",\"has_more\":false");
    json_put_text(&out, "first_id", config->routes[0].name);
    json_put_text(&out, "last_id", config->routes[config->route_count - 1].name);
    json_put(&out, "data", "[");
    for (size_t i = 0; i < config->route_count; i++)
        put_model(&out, span_of(config->routes[i].name), &config->routes[i]);
    buffer_puts(&out, "]}");
    reply_ok(gateway, conn, JSON_TYPE, &out);
}

static void refuse_unknown_route(struct gateway *gateway, struct conn *conn, spw_span name) {
    const struct config *config = gateway->routing->config;
    struct buffer names = {0};
    for (size_t i = 0; i < config->route_count && names.len < SPW_MESSAGE_SIZE; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", config->routes[i].name);
    refuse(gateway, conn, 404, "model_not_found",
           "the model \"%.*s\" matches no route; the routes are: %s",
           SPAN_ARG(span_first(name, 80)), buffer_text(&names));
    buffer_free(&names);
}

void serve_model(struct gateway *gateway, struct conn *conn) {
    spw_span escaped = span_after(conn_request(conn)->path, strlen("/v1/models/"));
    char *name = curl_easy_unescape(NULL, escaped.ptr, (int)escaped.len, NULL);
    const struct route *route = routing_route(gateway->routing, span_of(name));
    struct buffer out = {0};
    if (route) {
        put_model(&out, span_of(name), route->config);
        reply_ok(gateway, conn, JSON_TYPE, &out);
    } else {
        refuse_unknown_route(gateway, conn, span_of(name));
    }
    curl_free(name);
}

struct route *route_of_request(struct gateway *gateway, struct conn *conn,
                               const struct asked_endpoint *asked, const struct body *body) {
    char name[256];
    spw_span model = {name, 0};
    if (asked->dialect->model_in_body) {
        spw_span escaped = json_inner(body->model);
        model.len = spw_json_unescape(&escaped, name, sizeof name);
    } else {
        char *decoded = curl_easy_unescape(NULL, asked->model.ptr, (int)asked->model.len, NULL);
        snprintf(name, sizeof name, "%s", decoded ? decoded : "");
        model.len = strlen(name);
        curl_free(decoded);
    }
    struct route *route = routing_route(gateway->routing, model);
    if (!route) refuse_unknown_route(gateway, conn, model);
    return route;
}
