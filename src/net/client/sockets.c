/* Watching libcurl's sockets from the loop.
 *
 * libcurl asks for a watch at the start of every transfer and drops it at the end, which would cost
 * six system calls. So a connection that has carried a reply keeps its watch until it closes. */
#include "net/client/call.h"

#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

struct socket_watch {
    uv_poll_t poll;
    struct upstream *upstream;
    curl_socket_t socket;
    int events;     /* those that the loop watches for */
    bool is_wanted; /* by libcurl, now */
    bool is_kept, is_tls, is_corked;
};

/* NULL if there is no memory for the table to reach that far. */
static struct socket_watch **slot_of(struct upstream *upstream, curl_socket_t socket) {
    upstream->watches.bytes.failed = false;
    while (vector_count(&upstream->watches) <= (size_t)socket) {
        vector_push(&upstream->watches, NULL);
        if (upstream->watches.bytes.failed) return NULL;
    }
    return &upstream->watches.items[socket];
}

static void on_watch_closed(uv_handle_t *handle) { free(handle->data); }

static void unwatch(struct socket_watch **slot) {
    if (!slot || !*slot) return;
    uv_close((uv_handle_t *)&(*slot)->poll, on_watch_closed);
    *slot = NULL;
}

/* TLS writes a large body 16 KiB at a time. Corked, those leave as a few full segments. */
static void cork(struct socket_watch *watch, bool on) {
#ifdef TCP_CORK
    if (on != watch->is_corked && !uv_is_closing((const uv_handle_t *)&watch->poll))
        setsockopt(watch->socket, IPPROTO_TCP, TCP_CORK, &(int){on}, sizeof(int));
#endif
    watch->is_corked = on;
}

static void on_poll(uv_poll_t *poll, int status, int events);

static void watch_for(struct socket_watch *watch, int events) {
    if (events != watch->events) uv_poll_start(&watch->poll, events, on_poll);
    watch->events = events;
}

static void on_poll(uv_poll_t *poll, int status, int events) {
    struct socket_watch *watch = poll->data;
    if (status < 0) watch->events = 0; /* libuv has stopped the watch */
    if (!watch->is_wanted) {
        watch_for(watch, 0);
        return;
    }
    /* On an error, a reply may still be waiting to be read. */
    int ready = status < 0 ? CURL_CSELECT_IN | CURL_CSELECT_OUT
                           : (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                                 (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0);
    if (watch->is_tls && ready == CURL_CSELECT_OUT) cork(watch, true);
    upstream_drive(watch->upstream, watch->socket, ready);
    if (!watch->is_wanted || !(watch->events & UV_WRITABLE)) cork(watch, false);
    /* libcurl may need more rounds to read up to the error. */
    if (!watch->events && watch->is_wanted && !uv_is_closing((uv_handle_t *)poll))
        watch_for(watch, UV_READABLE);
}

static struct socket_watch *watch_new(struct upstream *upstream, curl_socket_t socket) {
    struct socket_watch *watch = calloc(1, sizeof *watch);
    if (!watch || uv_poll_init_socket(upstream->timer.loop, &watch->poll, socket) < 0) {
        free(watch);
        return NULL;
    }
    watch->poll.data = watch;
    watch->upstream = upstream;
    watch->socket = socket;
    return watch;
}

int sockets_on_change(CURL *easy, curl_socket_t socket, int what, void *context, void *assigned) {
    (void)assigned;
    struct upstream *upstream = context;
    struct socket_watch **slot = slot_of(upstream, socket);
    struct call *call = call_of(easy);
    if (slot && !*slot && what != CURL_POLL_REMOVE) *slot = watch_new(upstream, socket);
    struct socket_watch *watch = slot ? *slot : NULL;
    if (what == CURL_POLL_REMOVE) {
        if (!watch) return 0;
        watch->is_wanted = false;
        /* libcurl closes other sockets without telling sockets_on_close. */
        if (call && call->status) {
            watch->is_kept = true;
            watch->is_tls = call->is_tls;
        }
        if (!watch->is_kept) unwatch(slot);
    } else if (watch) {
        watch->is_wanted = true;
        watch_for(watch, (what & CURL_POLL_IN ? UV_READABLE : 0) |
                             (what & CURL_POLL_OUT ? UV_WRITABLE : 0));
    } else {
        /* Returning an error would fail every transfer, so only this one is failed. */
        if (call) call_finished(call, CURLE_OUT_OF_MEMORY);
        upstream_run_soon(upstream);
    }
    return 0;
}

int sockets_on_close(void *upstream, curl_socket_t socket) {
    unwatch(slot_of(upstream, socket));
    return close(socket);
}

void sockets_close(struct upstream *upstream) {
    for (size_t i = 0; i < vector_count(&upstream->watches); i++)
        unwatch(slot_of(upstream, (curl_socket_t)i));
    vector_free(&upstream->watches);
}
