#include "gateway/request/request.h"

#define SLICE ((size_t)65536)    /* what a client that does not read can leave in our hands */
#define MAX_TRAIL ((size_t)4096) /* clients refuse a head of 16 KiB */
#define MAX_COMMENT_GAP_MS 15000

/* These describe the provider's connection or site, not its answer. */
#define NOT_RELAYED                                                                                \
    "content-length|content-type|connection|keep-alive|transfer-encoding|content-encoding|"        \
    "trailer|upgrade|te|set-cookie|alt-svc|strict-transport-security|cache-control|etag|nel|"      \
    "report-to|location|refresh|www-authenticate|proxy-authenticate|proxy-connection"

/* A header holds ASCII alone. */
static void put_label(struct buffer *out, const char *label) {
    for (; *label; label++) {
        unsigned char c = (unsigned char)*label;
        if (c < 0x7F && c != '%' && c != ',' && c != '=')
            buffer_putc(out, *label);
        else
            buffer_printf(out, "%%%02X", c);
    }
}

static void put_step(struct buffer *out, const struct request *r, int link, const char *what) {
    if (out->len) buffer_add(out, SPAN(", "));
    put_label(out, request_link(r, link)->label);
    buffer_putc(out, '=');
    buffer_puts(out, what);
}

void deliver_own_headers(struct request *r, int link) {
    const spw_walk *walk = &r->walk;
    struct buffer text = {0};
    conn_header_text(r->conn, "x-spillway-request-id", r->id);
    if (link >= 0) {
        put_label(&text, request_link(r, link)->label);
        conn_header(r->conn, SPAN("x-spillway-target"), buffer_span(&text));
        text.len = 0;
    }
    for (int i = 0; i < walk->trail_len; i++) {
        const spw_step *step = &walk->trail[i];
        if (text.len < MAX_TRAIL || i + 1 == walk->trail_len)
            put_step(&text, r, step->link,
                     step->skipped ? "skipped" : spw_reason_name(step->reason));
    }
    /* Core has not heard of a stream that is under way, nor ever of a token count. */
    if (link >= 0 && walk->in_flight) put_step(&text, r, link, "ok");
    if (text.len) conn_header(r->conn, SPAN("x-spillway-trail"), buffer_span(&text));
    buffer_free(&text);
}

static void answer_head(struct request *r, const char *usual_type) {
    const struct attempt *attempt = &r->attempt;
    const struct provider *provider = request_link(r, attempt->link)->provider;
    spw_span key = span_of(provider->key_count ? provider->keys[attempt->key] : NULL);
    spw_headers headers = call_headers(attempt->call);
    spw_span type = spw_header_value(headers, SPAN("content-type"));
    conn_status(r->conn, 200);
    conn_header(r->conn, SPAN("content-type"),
                span_starts_nocase(type, usual_type) ? type : span_of(usual_type));
    for (size_t i = 0; i < headers.count; i++) {
        spw_span name = header_name(&headers.items[i]), value = header_value(&headers.items[i]);
        if (span_in(name, NOT_RELAYED) || span_starts_nocase(name, "x-spillway-") ||
            span_starts_nocase(name, "access-control-") || (key.len >= 8 && span_find(value, key)))
            continue;
        conn_header(r->conn, name, value);
    }
    if (attempt->dropped.len)
        conn_header(r->conn, SPAN("x-spillway-dropped"),
                    (spw_span){attempt->dropped.text, attempt->dropped.len});
    deliver_own_headers(r, attempt->link);
}

void deliver_whole(struct request *r, struct buffer *body) {
    answer_head(r, "application/json");
    conn_reply(r->conn, body);
}

static void end_stream_head(struct request *r) {
    conn_header_text(r->conn, "cache-control", "no-cache");
    conn_stream(r->conn);
    r->head_sent = true;
}

void deliver_commit(struct request *r) {
    if (r->committed) return;
    r->committed = true;
    r->keep_alive_ms = NEVER;
    request_free_body(r);
    if (r->head_sent) {
        /* The head has left without the header, so a comment names what was dropped. */
        struct buffer comment = {0};
        if (r->attempt.dropped.len)
            buffer_printf(&comment, ": x-spillway-dropped: %s\n\n", r->attempt.dropped.text);
        if (comment.len) conn_send(r->conn, buffer_span(&comment), false);
        buffer_free(&comment);
        return;
    }
    answer_head(r, "text/event-stream");
    end_stream_head(r);
}

void deliver_stream_head(struct request *r) {
    if (r->head_sent) return;
    conn_status(r->conn, 200);
    conn_header_text(r->conn, "content-type", "text/event-stream");
    deliver_own_headers(r, -1);
    end_stream_head(r);
}

bool deliver_events(struct request *r, bool last) {
    if (r->out.failed && last) {
        conn_abort(r->conn);
        return true;
    }
    while (!conn_is_backed_up(r->conn)) {
        spw_span slice = span_first(span_after(buffer_span(&r->out), r->sent), SLICE);
        r->sent += slice.len;
        bool is_all = r->sent == r->out.len;
        if (slice.len || last) conn_send(r->conn, slice, last && is_all);
        if (!is_all) continue;
        r->sent = 0;
        buffer_clear(&r->out);
        return true;
    }
    return false;
}

void deliver_keep_alive(struct request *r) {
    if (request_now(r) >= r->keep_alive_ms) {
        deliver_stream_head(r);
        if (!conn_is_backed_up(r->conn)) conn_send(r->conn, SPAN(KEEP_ALIVE_COMMENT), false);
        r->keep_alive_ms =
            request_now(r) + ms_min(request_config(r)->timeouts.keep_alive_ms, MAX_COMMENT_GAP_MS);
    }
    request_wake_at(r, r->keep_alive_ms);
}
