/* One lookup of a host at a time.
 *
 * libcurl starts a thread for each lookup, and cannot stop it. With a resolver that hangs, calls
 * that come and go would leave thousands. So a call that is looking a host up stays until that has
 * ended, even if its owner has left, and other calls for the host wait and then find it in
 * libcurl's cache. */
#include "base/index.h"
#include "net/client/call.h"

#define TICK_MS 50
#define FOR_EVER_MS 2000000000L

#define CALL_AT(node) CONTAINER_OF(node, struct call, in_lookups)

static void on_tick(uv_timer_t *timer) {
    struct upstream *upstream = timer->data;
    bool any_owned = false;
    for (struct list *node = upstream->lookups.next; node != &upstream->lookups;
         node = node->next) {
        struct call *call = CALL_AT(node);
        if (call->state != CALL_RUNNING || !call->spec.on_progress) continue;
        any_owned = true;
        /* Ticks, and not the clock, so that time in which the process stood still does not count.
         */
        call->lookup_ms += TICK_MS;
        if (call->lookup_ms < call->spec.connect_ms) continue;
        call_fail(call, CALL_TIMED_OUT, "the host's name was not resolved in time");
        call_mark_progress(call);
    }
    if (!any_owned) uv_timer_stop(timer);
    upstream_run_soon(upstream);
}

int lookup_on_start(void *resolver, void *reserved, void *context) {
    (void)resolver, (void)reserved;
    struct call *call = context;
    struct upstream *upstream = call->upstream;
    if (call->lookup == LOOKUP_LEADS) return 0;
    call->lookup = LOOKUP_LEADS;
    for (struct list *node = upstream->lookups.next;
         node != &upstream->lookups && call->lookup == LOOKUP_LEADS; node = node->next)
        if (CALL_AT(node)->lookup == LOOKUP_LEADS && CALL_AT(node)->host == call->host)
            call->lookup = LOOKUP_WAITS;
    list_append(&upstream->lookups, &call->in_lookups);
    curl_easy_setopt(call->handle.easy, CURLOPT_CONNECTTIMEOUT_MS, FOR_EVER_MS);
    if (!uv_is_active((uv_handle_t *)&upstream->ticker))
        uv_timer_start(&upstream->ticker, on_tick, TICK_MS, TICK_MS);
    return call->lookup == LOOKUP_WAITS;
}

void lookup_end(struct call *call, const char *failure) {
    struct upstream *upstream = call->upstream;
    if (call->lookup != LOOKUP_LEADS) return;
    call->lookup = LOOKUP_NONE;
    list_remove(&call->in_lookups);
    curl_easy_setopt(call->handle.easy, CURLOPT_CONNECTTIMEOUT_MS, (long)call->spec.connect_ms);
    for (struct list *node = upstream->lookups.next, *next; node != &upstream->lookups;
         node = next) {
        struct call *waiter = CALL_AT(node);
        next = node->next;
        if (waiter->host != call->host) continue;
        waiter->lookup = LOOKUP_NONE;
        list_remove(node);
        if (failure) call_fail(waiter, CALL_NETWORK, failure);
        waiter->must_restart = true;
        call_mark_progress(waiter);
    }
}

int lookup_on_socket(void *context, curl_socket_t socket, curlsocktype purpose) {
    (void)socket, (void)purpose;
    struct call *call = context;
    lookup_end(call, NULL);
    return call->spec.on_progress && call->state == CALL_RUNNING ? CURL_SOCKOPT_OK
                                                                 : CURL_SOCKOPT_ERROR;
}

uint64_t lookup_host(const char *url) {
    spw_span rest = span_after(span_of(strstr(url, "://")), 3);
    return name_hash(span_cut(&rest, '/'), 0);
}
