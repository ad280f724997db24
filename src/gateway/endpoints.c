/* From a path and a method to what serves them. */
#include "gateway/access.h"
#include "gateway/admin/admin.h"
#include "gateway/models.h"
#include "gateway/request/request.h"

struct path {
    const char *method, *path;
    void (*serve)(struct gateway *, struct conn *);
    bool is_prefix, is_open;
};

static void serve_health(struct gateway *gateway, struct conn *conn) {
    struct buffer body = {0};
    buffer_puts(&body, "{\"status\":\"ok\"}");
    reply_ok(gateway, conn, JSON_TYPE, &body);
}

static void serve_readiness(struct gateway *gateway, struct conn *conn) {
    struct buffer body = {0};
    buffer_puts(&body,
                gateway->is_unready ? "{\"status\":\"stopping\"}" : "{\"status\":\"ready\"}");
    reply_begin(conn, gateway->is_unready ? 503 : 200, JSON_TYPE);
    conn_reply(conn, &body);
}

static void serve_request(struct gateway *gateway, struct conn *conn);

/* Every endpoint of every dialect. */
static const struct path routed = {"POST", NULL, .serve = serve_request};

static const struct path paths[] = {
    {"GET", "/v1/models", .serve = serve_models},
    {"GET", "/v1/models/", .serve = serve_model, .is_prefix = true},
    {"GET", "/healthz", .serve = serve_health, .is_open = true},
    {"GET", "/readyz", .serve = serve_readiness, .is_open = true},
    {"GET", "/api/hello", .serve = serve_health, .is_open = true}, /* Claude Code's first call */
    {"GET", "/", .serve = serve_page, .is_open = true},            /* it checks the key itself */
    {"GET", "/status", .serve = serve_status},
    {"GET", "/metrics", .serve = serve_metrics},
    {"GET", "/requests", .serve = serve_requests},
    {"GET", "/requests/", .serve = serve_one_request, .is_prefix = true},
    {"GET", "/usage", .serve = serve_usage},
    {"POST", "/reset", .serve = serve_reset},
    {"POST", "/pause", .serve = serve_pause},
};

static spw_span without_last_slash(spw_span path) {
    if (path.len > 1 && span_ends_nocase(path, "/")) path.len--;
    return path;
}

static void serve_request(struct gateway *gateway, struct conn *conn) {
    struct asked_endpoint asked;
    dialects_match(without_last_slash(conn_request(conn)->path), &asked);
    spw_span needed =
        span_of(asked.stream ? asked.dialect->endpoints[asked.purpose].stream_path : NULL);
    span_cut(&needed, '?');
    if (needed.len && !span_find(conn_request(conn)->query, needed))
        refuse(gateway, conn, 400, "invalid_request",
               "a stream is served only as events; add ?%.*s to the path", SPAN_ARG(needed));
    else
        request_begin(gateway, conn, &asked);
}

static const struct path *find_path(spw_span asked) {
    asked = without_last_slash(asked);
    if (dialects_match(asked, &(struct asked_endpoint){0})) return &routed;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i].is_prefix ? span_starts(asked, paths[i].path) : span_is(asked, paths[i].path))
            return &paths[i];
    return NULL;
}

/* The usual mistake is a base URL with no /v1, or with one too many. */
static void refuse_unknown_path(struct gateway *gateway, struct conn *conn, spw_span asked) {
    struct buffer longer = {0}, hint = {0};
    buffer_printf(&longer, "/v1%.*s", SPAN_ARG(asked));
    if (span_starts(asked, "/v1/v1")) {
        buffer_puts(&hint, "this client adds /v1 itself, so remove it from the base URL");
    } else if (!longer.failed && find_path(buffer_span(&longer))) {
        buffer_puts(&hint, "end the base URL in /v1");
    } else {
        buffer_puts(&hint, "the gateway serves ");
        for (size_t i = 0; i < CLIENT_DIALECT_COUNT; i++)
            buffer_printf(&hint, "%s%s, ", dialects[i]->client_prefix,
                          dialects[i]->endpoints[PURPOSE_ANSWER].path);
        buffer_printf(&hint, "%s%s and /v1/models", USUAL_DIALECT->client_prefix,
                      USUAL_DIALECT->endpoints[PURPOSE_EMBED].path);
    }
    refuse(gateway, conn, 404, "unknown_path", "unknown path %.*s; %s",
           SPAN_ARG(span_first(asked, 120)), buffer_text(&hint));
    buffer_free(&longer);
    buffer_free(&hint);
}

static void refuse_method(struct gateway *gateway, struct conn *conn, const struct path *path) {
    const struct http_request *http = conn_request(conn);
    char message[128];
    snprintf(message, sizeof message, "%.*s takes %s, not %s", SPAN_ARG(span_first(http->path, 64)),
             path->method, http->method);
    reply_begin(conn, 405, JSON_TYPE);
    conn_header_text(conn, "allow", path->method);
    refuse_begun(gateway, conn, 405, "method_not_allowed", message);
}

static void on_head(void *context, struct conn *conn) {
    struct gateway *gateway = context;
    const struct http_request *http = conn_request(conn);
    const struct path *path = find_path(http->path);
    const char *method = strcmp(http->method, "HEAD") == 0 ? "GET" : http->method;
    if (!access_admit(gateway, conn, !path || !path->is_open)) return;
    if (span_is_nocase(http_header(http, "upgrade"), "websocket"))
        refuse(gateway, conn, 426, "websocket_unsupported",
               "WebSockets are not served; use a plain POST");
    else if (!path)
        refuse_unknown_path(gateway, conn, http->path);
    else if (strcmp(method, path->method) != 0)
        refuse_method(gateway, conn, path);
}

static void on_request(void *context, struct conn *conn) {
    find_path(conn_request(conn)->path)->serve(context, conn);
}

static void on_refusal(void *context, struct conn *conn, int status, const char *code,
                       const char *message) {
    refuse(context, conn, status, code, "%s", message);
}

static void on_drain(struct conn *conn) {
    struct responder *responder = conn_request(conn)->data;
    if (responder->on_drain) responder->on_drain(responder);
}

static void on_hangup(struct conn *conn) {
    struct responder *responder = conn_request(conn)->data;
    responder->on_hangup(responder);
}

static void on_closed(void *context) { gateway_release(context); }

const struct server_handler endpoints = {on_head,  on_request, on_refusal,
                                         on_drain, on_hangup,  on_closed};
