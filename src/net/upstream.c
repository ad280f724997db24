#include "net/call.h"

#include <stdlib.h>

#define LEAVING_MS 1000
#define IDLE_CONNECTIONS 64L

struct socket_watch {
    uv_poll_t poll;
    struct list node;
    struct upstream *upstream;
    curl_socket_t socket;
};

static void settle(struct upstream *upstream) {
    int left;
    for (CURLMsg *message; (message = curl_multi_info_read(upstream->multi, &left));) {
        char *call = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call);
        if (message->msg == CURLMSG_DONE) call_finished((void *)call, message->data.result);
    }
    while (!list_empty(&upstream->progressed)) {
        struct call *call = CONTAINER_OF(upstream->progressed.next, struct call, in_progressed);
        list_remove(&call->in_progressed);
        if (call->spec.on_progress)
            call->spec.on_progress(call->spec.context);
        else if (call->state != CALL_RUNNING)
            call_end(call);
    }
}

static void drive(struct upstream *upstream, curl_socket_t socket, int events) {
    int running;
    curl_multi_socket_action(upstream->multi, socket, events, &running);
    settle(upstream);
}

static void on_poll(uv_poll_t *poll, int status, int events) {
    struct socket_watch *watch = poll->data;
    /* On an error, a reply may still be waiting to be read. */
    int ready = status < 0 ? CURL_CSELECT_IN | CURL_CSELECT_OUT
                           : (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                                 (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0);
    struct upstream *upstream = watch->upstream;
    drive(upstream, watch->socket, ready);
    /* libuv stops a watch at an error, but libcurl may need more rounds to read up to it. */
    if (status < 0 && !uv_is_closing((uv_handle_t *)poll) && !uv_is_active((uv_handle_t *)poll))
        uv_poll_start(poll, UV_READABLE, on_poll);
}

static void on_watch_closed(uv_handle_t *handle) { free(handle->data); }

static void unwatch(struct socket_watch *watch) {
    list_remove(&watch->node);
    uv_close((uv_handle_t *)&watch->poll, on_watch_closed);
}

static struct socket_watch *watch_new(struct upstream *upstream, curl_socket_t socket) {
    struct socket_watch *watch = malloc(sizeof *watch);
    if (!watch || uv_poll_init_socket(upstream->timer.loop, &watch->poll, socket) < 0) {
        free(watch);
        return NULL;
    }
    watch->poll.data = watch;
    watch->upstream = upstream;
    watch->socket = socket;
    list_init(&watch->node);
    list_append(&upstream->sockets, &watch->node);
    curl_multi_assign(upstream->multi, socket, watch);
    return watch;
}

static int on_socket(CURL *easy, curl_socket_t socket, int what, void *context, void *assigned) {
    struct upstream *upstream = context;
    struct socket_watch *watch = assigned;
    if (what == CURL_POLL_REMOVE) {
        if (watch) unwatch(watch);
        return 0;
    }
    if (!watch) watch = watch_new(upstream, socket);
    if (watch) {
        uv_poll_start(&watch->poll,
                      (what & CURL_POLL_IN ? UV_READABLE : 0) |
                          (what & CURL_POLL_OUT ? UV_WRITABLE : 0),
                      on_poll);
        return 0;
    }
    /* Returning an error would fail every transfer, so only this one is failed. */
    char *call = NULL;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &call);
    if (call) call_finished((void *)call, CURLE_OUT_OF_MEMORY);
    upstream_run_soon(upstream);
    return 0;
}

static void on_timeout(uv_timer_t *timer) { drive(timer->data, CURL_SOCKET_TIMEOUT, 0); }

static int on_timer_change(CURLM *multi, long ms, void *context) {
    (void)multi;
    struct upstream *upstream = context;
    if (ms > 0)
        uv_timer_start(&upstream->timer, on_timeout, (uint64_t)ms, 0);
    else
        uv_timer_stop(&upstream->timer);
    if (ms == 0) upstream_run_soon(upstream);
    return 0;
}

static void on_runner(uv_idle_t *runner) {
    uv_idle_stop(runner);
    drive(runner->data, CURL_SOCKET_TIMEOUT, 0);
}

void upstream_run_soon(struct upstream *upstream) { uv_idle_start(&upstream->runner, on_runner); }

static void reap(uv_timer_t *reaper) {
    struct upstream *upstream = reaper->data;
    uint64_t now_ms = uv_now(reaper->loop);
    while (!list_empty(&upstream->leaving)) {
        struct call *call = CONTAINER_OF(upstream->leaving.next, struct call, in_leaving);
        if (call->leave_by_ms > now_ms) {
            uv_timer_start(reaper, reap, call->leave_by_ms - now_ms, 0);
            return;
        }
        call_end(call);
    }
}

void upstream_reap_later(struct call *call) {
    struct upstream *upstream = call->upstream;
    call->leave_by_ms = uv_now(upstream->reaper.loop) + LEAVING_MS;
    list_append(&upstream->leaving, &call->in_leaving);
    if (!uv_is_active((uv_handle_t *)&upstream->reaper))
        uv_timer_start(&upstream->reaper, reap, LEAVING_MS, 0);
}

struct upstream *upstream_open(uv_loop_t *loop) {
    struct upstream *upstream = calloc(1, sizeof *upstream);
    if (upstream) upstream->multi = curl_multi_init();
    if (!upstream || !upstream->multi) {
        free(upstream);
        return NULL;
    }
    list_init(&upstream->progressed);
    list_init(&upstream->leaving);
    list_init(&upstream->sockets);
    uv_timer_init(loop, &upstream->timer);
    uv_timer_init(loop, &upstream->reaper);
    uv_idle_init(loop, &upstream->runner);
    upstream->timer.data = upstream->reaper.data = upstream->runner.data = upstream;
    upstream->handles = 3;
    curl_multi_setopt(upstream->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(upstream->multi, CURLMOPT_SOCKETDATA, upstream);
    curl_multi_setopt(upstream->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(upstream->multi, CURLMOPT_TIMERDATA, upstream);
    curl_multi_setopt(upstream->multi, CURLMOPT_MAXCONNECTS, IDLE_CONNECTIONS);
    curl_multi_setopt(upstream->multi, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
    return upstream;
}

static void on_handle_closed(uv_handle_t *handle) {
    struct upstream *upstream = handle->data;
    if (--upstream->handles == 0) free(upstream);
}

void upstream_close(struct upstream *upstream) {
    while (!list_empty(&upstream->leaving))
        call_end(CONTAINER_OF(upstream->leaving.next, struct call, in_leaving));
    curl_multi_cleanup(upstream->multi);
    while (!list_empty(&upstream->sockets))
        unwatch(CONTAINER_OF(upstream->sockets.next, struct socket_watch, node));
    uv_close((uv_handle_t *)&upstream->timer, on_handle_closed);
    uv_close((uv_handle_t *)&upstream->reaper, on_handle_closed);
    uv_close((uv_handle_t *)&upstream->runner, on_handle_closed);
}
