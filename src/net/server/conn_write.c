#include "net/server/conn.h"

static uv_buf_t as_uv_buf(spw_span bytes) {
    return (uv_buf_t){.base = (char *)bytes.ptr, .len = bytes.len};
}

/* The handler may be on the stack, so it hears of the hang-up later. */
static void break_off(struct conn *conn) {
    conn->broken = true;
    server_schedule(conn);
}

static void write_queued(struct conn *conn);

static void on_written(uv_write_t *write, int status) {
    struct conn *conn = write->handle->data;
    conn->writing = false;
    buffer_free(&conn->sending);
    buffer_free(&conn->sending_body);
    if (status < 0) conn_close(conn);
    if (conn->phase == PHASE_CLOSED) return;
    write_queued(conn);
    if (conn->writing) return;
    if (conn->phase == PHASE_FLUSHING) {
        conn_flushed(conn);
    } else if (conn->phase == PHASE_HANDLING) {
        conn_expire_in(conn, 0);
        if (conn->server->handler.on_drain) conn->server->handler.on_drain(conn);
    }
}

static void write_queued(struct conn *conn) {
    if (conn->out.failed) break_off(conn);
    if (conn->writing || conn->broken || !(conn->out.len + conn->queued_body.len)) return;
    conn->sending = buffer_take(&conn->out);
    conn->sending_body = buffer_take(&conn->queued_body);
    uv_buf_t parts[] = {as_uv_buf(buffer_span(&conn->sending)),
                        as_uv_buf(buffer_span(&conn->sending_body))};
    if (uv_write(&conn->write, (uv_stream_t *)&conn->tcp, parts, 2, on_written) < 0) {
        break_off(conn);
        return;
    }
    conn->writing = true;
    conn->unsent_at_check = uv_stream_get_write_queue_size((uv_stream_t *)&conn->tcp);
    conn_expire_in(conn, conn->server->limits.client_ms);
}

/* Try `out` and then `parts` in one system call. Returns how much of `parts` has left. */
static size_t write_now(struct conn *conn, const spw_span *parts, unsigned count) {
    if (conn->writing || conn->broken || conn->out.failed) return 0;
    uv_buf_t vector[4] = {as_uv_buf(buffer_span(&conn->out))};
    for (unsigned i = 0; i < count; i++) vector[i + 1] = as_uv_buf(parts[i]);
    int result = uv_try_write((uv_stream_t *)&conn->tcp, vector, count + 1);
    if (result < 0 && result != UV_EAGAIN) break_off(conn);
    size_t written = result > 0 ? (size_t)result : 0;
    size_t own = written < conn->out.len ? written : conn->out.len;
    buffer_drop_front(&conn->out, own);
    if (!conn->out.len) buffer_clear(&conn->out);
    return written - own;
}

static void write_parts(struct conn *conn, const spw_span *parts, unsigned count) {
    if (conn->phase == PHASE_CLOSED) return;
    size_t written = write_now(conn, parts, count);
    for (unsigned i = 0; i < count && !conn->broken; i++) {
        buffer_add(&conn->out, span_after(parts[i], written));
        written -= written < parts[i].len ? written : parts[i].len;
    }
    write_queued(conn);
}

void conn_write_continue(struct conn *conn) {
    write_parts(conn, &SPAN("HTTP/1.1 100 Continue\r\n\r\n"), 1);
}

static const char *status_phrase(int status) {
    switch (status) {
    case 200: return "OK";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 413: return "Content Too Large";
    case 429: return "Too Many Requests";
    case 503: return "Service Unavailable";
    default: return status < 400 ? "Success" : status < 500 ? "Client Error" : "Server Error";
    }
}

void conn_status(struct conn *conn, int status) {
    buffer_puts(&conn->out, "HTTP/1.1 ");
    buffer_put_count(&conn->out, (uint64_t)status);
    buffer_putc(&conn->out, ' ');
    buffer_puts(&conn->out, status_phrase(status));
    buffer_puts(&conn->out, "\r\n");
}

void conn_header(struct conn *conn, spw_span name, spw_span value) {
    struct buffer *out = &conn->out;
    size_t start = out->len;
    buffer_add(out, name);
    buffer_add(out, SPAN(": "));
    buffer_add(out, value);
    for (size_t i = start; i < out->len; i++)
        if ((unsigned char)out->data[i] < ' ' || out->data[i] == 0x7F) out->data[i] = ' ';
    buffer_add(out, SPAN("\r\n"));
}

static void end_head(struct conn *conn) {
    if ((conn->has_body && !conn->body_ended) || conn->server->draining) conn->keep_alive = false;
    if (!conn->keep_alive)
        buffer_add(&conn->out, SPAN("connection: close\r\n"));
    else if (conn->parser.http_minor == 0)
        buffer_add(&conn->out, SPAN("connection: keep-alive\r\n"));
    buffer_add(&conn->out, SPAN("\r\n"));
}

void conn_reply(struct conn *conn, struct buffer *body) {
    if (body->failed) break_off(conn);
    buffer_puts(&conn->out, "content-length: ");
    buffer_put_count(&conn->out, body->len);
    buffer_puts(&conn->out, "\r\n");
    end_head(conn);
    if (conn->head_ended && conn->parser.method == HTTP_HEAD) body->len = 0;
    if (conn->phase != PHASE_CLOSED) {
        spw_span whole = buffer_span(body);
        buffer_drop_front(body, write_now(conn, &whole, 1));
        if (body->len) conn->queued_body = buffer_take(body);
        write_queued(conn);
    }
    buffer_free(body);
    conn_reply_ended(conn);
}

void conn_stream(struct conn *conn) {
    conn->chunked = conn->parser.http_minor == 1;
    if (conn->chunked)
        buffer_add(&conn->out, SPAN("transfer-encoding: chunked\r\n"));
    else
        conn->keep_alive = false;
    end_head(conn);
}

void conn_send(struct conn *conn, spw_span bytes, bool last) {
    char size[2 * sizeof(size_t) + 2];
    spw_span parts[] = {SPAN(""), bytes, SPAN("")};
    if (conn->chunked && bytes.len) {
        char *at = size + sizeof size - 2;
        at[0] = '\r';
        at[1] = '\n';
        for (size_t left = bytes.len; left; left >>= 4) *--at = "0123456789abcdef"[left & 15];
        parts[0] = span_between(at, size + sizeof size);
        parts[2] = last ? SPAN("\r\n0\r\n\r\n") : SPAN("\r\n");
    } else if (conn->chunked && last) {
        parts[2] = SPAN("0\r\n\r\n");
    }
    write_parts(conn, parts, COUNT_OF(parts));
    if (last) conn_reply_ended(conn);
}

bool conn_is_backed_up(const struct conn *conn) { return conn->writing || conn->broken; }
