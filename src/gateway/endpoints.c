/* From a path and a method to what serves them. */
#include "gateway/access.h"
#include "gateway/admin/admin.h"
#include "gateway/request/request.h"

struct path {
    const char *method, *path;
    void (*serve)(struct gateway *, struct conn *); /* NULL where `endpoint` says */
    enum endpoint endpoint;
    bool is_prefix, is_open;
};

static void serve_health(struct gateway *gateway, struct conn *conn) {
    (void)gateway;
    struct buffer body = {0};
    buffer_puts(&body, "{\"status\":\"ok\"}");
    reply_ok(conn, JSON_TYPE, &body);
}

static const struct path paths[] = {
    {"POST", "/v1/chat/completions", .endpoint = ENDPOINT_CHAT},
    {"POST", "/v1/messages", .endpoint = ENDPOINT_MESSAGES},
    {"POST", "/v1/responses", .endpoint = ENDPOINT_RESPONSES},
    {"POST", "/v1/embeddings", .endpoint = ENDPOINT_EMBEDDINGS},
    {"POST", "/v1/messages/count_tokens", .endpoint = ENDPOINT_COUNT_TOKENS},
    {"GET", "/v1/models", .serve = serve_models},
    {"GET", "/v1/models/", .serve = serve_model, .is_prefix = true},
    {"GET", "/healthz", .serve = serve_health, .is_open = true},
    {"GET", "/", .serve = serve_page, .is_open = true}, /* it checks the key itself */
    {"GET", "/status", .serve = serve_status},
    {"GET", "/metrics", .serve = serve_metrics},
    {"POST", "/reset", .serve = serve_reset},
};

static const struct path *find_path(spw_span asked) {
    if (asked.len > 1 && span_ends_nocase(asked, "/")) asked.len--;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i].is_prefix ? span_starts(asked, paths[i].path) : span_is(asked, paths[i].path))
            return &paths[i];
    return NULL;
}

/* The usual mistake is a base URL with no /v1, or with one too many. */
static void refuse_unknown_path(struct gateway *gateway, struct conn *conn, spw_span asked) {
    const char *hint = "the gateway serves /v1/chat/completions, /v1/messages, /v1/responses, "
                       "/v1/embeddings and /v1/models";
    if (span_starts(asked, "/v1/v1/"))
        hint = "this client adds /v1 itself, so remove it from the base URL";
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (span_starts(span_of(paths[i].path), "/v1/") && span_is(asked, paths[i].path + 3))
            hint = "end the base URL in /v1";
    refuse(gateway, conn, 404, "unknown_path", "unknown path %.*s; %s",
           SPAN_ARG(span_first(asked, 120)), hint);
}

static void refuse_method(struct gateway *gateway, struct conn *conn, const struct path *path) {
    char message[128];
    snprintf(message, sizeof message, "%s takes %s, not %s", path->path, path->method,
             conn_request(conn)->method);
    reply_begin(conn, 405, JSON_TYPE);
    conn_header_text(conn, "allow", path->method);
    refuse_begun(gateway, conn, "method_not_allowed", message);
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
    const struct path *path = find_path(conn_request(conn)->path);
    if (path->serve)
        path->serve(context, conn);
    else
        request_begin(context, conn, path->endpoint);
}

static void on_refusal(void *context, struct conn *conn, int status, const char *code,
                       const char *message) {
    refuse(context, conn, status, code, "%s", message);
}

static void on_drain(struct conn *conn) { request_run(conn_request(conn)->data); }
static void on_hangup(struct conn *conn) { request_hang_up(conn_request(conn)->data); }
static void on_closed(void *context) { gateway_release(context); }

const struct server_handler router = {on_head,  on_request, on_refusal,
                                      on_drain, on_hangup,  on_closed};
