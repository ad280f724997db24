#include "cli/remote.h"

#include "config/values.h"
#include "core/duration.h"
#include "core/json/json.h"
#include "core/utf8.h"

#include <stdlib.h>
#include <time.h>

#define MAX_REPLY ((size_t)16 << 20)
#define PATIENCE_MS 10000

static bool on_data(void *context, spw_span bytes) {
    struct exchange *exchange = context;
    exchange->reply.failed |= exchange->reply.len > MAX_REPLY;
    buffer_add(&exchange->reply, bytes);
    return true;
}

static void on_progress(void *context) { (void)context; }

static void on_timeout(uv_timer_t *timer) {
    ((struct exchange *)timer->data)->timed_out = true;
    uv_stop(timer->loop);
}

void remote_exchange(uv_loop_t *loop, struct exchange *exchange) {
    struct buffer headers = {0};
    buffer_printf(&headers, "content-type: application/json%c", 0);
    if (exchange->key) buffer_printf(&headers, "x-api-key: %s%c", exchange->key, 0);
    struct call_spec spec = {.url = exchange->url,
                             .direct = url_is_loopback(exchange->url),
                             .connect_ms = exchange->patience_ms,
                             .headers = buffer_span(&headers),
                             .pieces = &exchange->body,
                             .piece_count = exchange->body.ptr != NULL,
                             .on_data = on_data,
                             .on_progress = on_progress,
                             .context = exchange};
    struct upstream *upstream = upstream_open(loop);
    struct call *call = upstream && !headers.failed ? call_start(upstream, &spec) : NULL;
    if (!call) exit(cli_fail("out of memory"));
    uv_timer_t timer = {.data = exchange};
    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, on_timeout, (uint64_t)exchange->patience_ms, 0);
    while (call_state(call) == CALL_RUNNING && !exchange->timed_out) uv_run(loop, UV_RUN_ONCE);

    exchange->status = call_state(call) == CALL_DONE ? call_status(call) : 0;
    snprintf(exchange->error, sizeof exchange->error, "%s",
             exchange->timed_out ? "it did not answer in time" : call_error(call));
    buffer_add(&exchange->trail, spw_header_value(call_headers(call), SPAN("x-spillway-trail")));

    call_end(call);
    upstream_close(upstream);
    uv_close((uv_handle_t *)&timer, NULL);
    uv_run(loop, UV_RUN_NOWAIT);
    buffer_free(&headers);
}

void exchange_free(struct exchange *exchange) {
    buffer_free(&exchange->reply);
    buffer_free(&exchange->trail);
}

/* The base URL that an agent was given works too. */
static const char *gateway_url(struct arena *arena, const char *given) {
    spw_span url = trim_pasted(span_of(given ? given : getenv("SPILLWAY_URL")));
    if (!url.len) url = SPAN(DEFAULT_LISTEN);
    url = span_without_slashes(url);
    if (span_ends_nocase(url, "/v1")) url.len -= 3;
    return arena_printf(arena, "%s%.*s", span_find(url, SPAN("://")) ? "" : "http://",
                        SPAN_ARG(url));
}

bool remote_ask(const char *url, const char *path, spw_span body, const char *member,
                struct buffer *reply) {
    struct arena arena = {0};
    uv_loop_t loop;
    if (uv_loop_init(&loop) != 0) exit(cli_fail("cannot start an event loop"));
    spw_span key = trim_pasted(span_of(getenv("SPILLWAY_KEY")));
    url = gateway_url(&arena, url);
    struct exchange exchange = {.url = arena_printf(&arena, "%s%s", url, path),
                                .key = key.len ? arena_text(&arena, key) : NULL,
                                .body = body,
                                .patience_ms = PATIENCE_MS};
    remote_exchange(&loop, &exchange);
    uv_loop_close(&loop);

    spw_span error = spw_json_get(buffer_span(&exchange.reply), "error");
    bool ok = exchange.status == 200 && spw_json_get(buffer_span(&exchange.reply), member).ptr;
    if (!exchange.status)
        cli_fail("cannot reach %s: %s; is `spillway serve` running there? --url names another", url,
                 exchange.error);
    else if (exchange.status == 401)
        cli_fail("the gateway has `clients`; set SPILLWAY_KEY to one of their keys");
    else if (spw_json_is(spw_json_get(error, "type"), "spillway_error"))
        cli_fail("%s", line_of(spw_json_get(error, "message")).text);
    else if (!ok)
        cli_fail("%s answered %d, but not as a Spillway gateway does", url, exchange.status);
    *reply = buffer_take(&exchange.reply);
    exchange_free(&exchange);
    arena_free(&arena);
    return ok;
}

struct line line_of(spw_span value) {
    struct line line;
    spw_span escaped = json_inner(value);
    if (escaped.ptr)
        value = (spw_span){line.text, spw_json_unescape(&escaped, line.text, sizeof line.text - 1)};
    spw_utf8_line(value, line.text, sizeof line.text);
    return line;
}

struct line local_time(spw_span value, const char *format) {
    struct line line = {""};
    struct tm local;
    int64_t unix_ms = 0;
    value = json_inner(value);
    if (spw_read_date(&value, &unix_ms) && localtime_r(&(time_t){(time_t)(unix_ms / 1000)}, &local))
        strftime(line.text, sizeof line.text, format, &local);
    return line;
}
