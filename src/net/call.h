/* What upstream.c, which drives libcurl from the loop, shares with call.c, which is one transfer.
 */
#ifndef SPILLWAY_NET_CALL_H
#define SPILLWAY_NET_CALL_H

#include "net/upstream.h"

#include <curl/curl.h>

struct upstream {
    CURLM *multi;
    uv_timer_t timer;  /* libcurl's */
    uv_timer_t reaper; /* for `leaving` */
    uv_idle_t runner;
    struct list progressed, leaving, sockets;
    size_t call_count;
    int handles;
};

struct call {
    struct upstream *upstream;
    CURL *easy;
    struct curl_slist *request_headers;
    struct call_spec spec;
    size_t piece, offset; /* how far the body has been sent */
    struct list in_progressed, in_leaving;
    uint64_t leave_by_ms;
    enum call_state state;
    int status;
    struct buffer head, headers; /* the reply's header lines, and spw_header[] into them */
    bool added, paused;
    const char *error; /* a literal, or `curl_error`, which libcurl may write to at any time */
    char curl_error[CURL_ERROR_SIZE];
};

/* Have the call's on_progress run once libcurl has returned. */
static inline void call_mark_progress(struct call *call) {
    if (list_empty(&call->in_progressed))
        list_append(&call->upstream->progressed, &call->in_progressed);
}

void call_finished(struct call *call, CURLcode result);
void upstream_run_soon(struct upstream *upstream);
void upstream_reap_later(struct call *call);

#endif
