/* One routed request, and the parts that carry it out:
 *   request.c   its steps, as core's walk directs     attempt.c   one call to a provider
 *   fit.c       the body that a target gets           outbound.c  the URL and headers
 *   relay.c     the events of a stream                convert.c   an answer in another dialect
 *   deliver.c   an answer, to the client              failure.c   an error, to the client
 *   record.c    the log, counts and causes */
#ifndef SPILLWAY_GATEWAY_REQUEST_REQUEST_H
#define SPILLWAY_GATEWAY_REQUEST_REQUEST_H

#include "core/judge/signal.h"
#include "core/judge/sse.h"
#include "core/millis.h"
#include "dialect/edit/splice.h"
#include "dialect/neutral/completion.h"
#include "dialect/neutral/translation.h"
#include "gateway/instance.h"

#define NEVER INT64_MAX
#define NO_ROOM "the gateway is at its memory limit (limits.memory); try again shortly"
#define KEEP_ALIVE_COMMENT ": keep-alive\n\n"
#define NO_MEMORY "the gateway is out of memory"

enum reply_form { FORM_UNKNOWN, FORM_ERROR, FORM_WHOLE, FORM_EVENTS };

enum attempt_state {
    ATTEMPT_RUNNING,
    ATTEMPT_JUDGED,
    ATTEMPT_LOCAL_FAULT /* the trouble is ours, as `judgement.message` says; nobody is blamed */
};

struct attempt {
    struct call *call; /* NULL between attempts */
    int link, key;
    enum endpoint endpoint; /* the provider's, which may not be the client's */
    struct splice splice;
    struct dropped dropped;
    int64_t started_ms, heard_ms, content_ms;

    enum reply_form form;
    struct buffer in;
    spw_sse_scanner scanner;
    spw_progress progress;
    struct usage usage;
    struct completion *completion; /* NULL unless the answer is being converted */
    bool paused, oversized, has_content, has_last;

    enum attempt_state state;
    spw_judgement judgement;
    spw_span evidence; /* the provider's error, in `in` */
};

enum flow { MORE, PARK, DONE };

struct request {
    struct gateway *gateway;
    struct routing *routing;
    struct route *route;
    struct conn *conn;
    enum endpoint endpoint;
    struct body body; /* its spans end with request_free_body */
    char id[REQUEST_ID_SIZE];
    struct translation *translation; /* NULL until a target needs one */
    bool lacked_room;                /* for a translation */
    uint32_t unsealed_links;         /* a bit for each that has had its second try */

    enum flow (*step)(struct request *);
    uv_timer_t timer;
    int64_t wake_ms, timer_ms; /* when the step wants to run again, and when the timer will fire */
    int64_t leave_ms, keep_alive_ms, announced_wait_ms, starved_since_ms;
    struct claim claim;

    spw_walk walk;
    struct attempt attempt;
    struct cause *causes;     /* for each link; NULL until one has a cause */
    int failed_link;          /* of the latest failure, or -1 */
    struct cause shown_cause; /* that failure, fit for others than the client to see */
    struct rejection kept;    /* the one that the client is likeliest to get */
    int kept_link;

    struct buffer out; /* events for the client, of which `sent` bytes have left */
    size_t sent;
    bool head_sent, committed;
    struct {
        int status, link;
        const char *content_type;
        int64_t retry_after_s;
        struct buffer body;
    } failure; /* a whole reply, while pacing holds it */
};

static inline const struct config *request_config(const struct request *r) {
    return r->routing->config;
}
static inline const struct link *request_link(const struct request *r, int link) {
    return &r->route->config->links[link];
}
static inline enum dialect request_dialect(const struct request *r) {
    return endpoint_dialect(r->endpoint);
}
static inline int64_t request_now(const struct request *r) { return gateway_now(r->gateway); }
static inline void request_wake_at(struct request *r, int64_t at_ms) {
    r->wake_ms = ms_min(r->wake_ms, at_ms);
}

void request_begin(struct gateway *gateway, struct conn *conn, enum endpoint endpoint);
/* Something has happened. Every step works out for itself what, so an extra call does no harm. */
void request_run(struct request *r);
void request_hang_up(struct request *r);
void request_free_body(struct request *r);
/* Whether `bytes` more may be held. If not, the request runs again when there may be room. */
bool request_claim(struct request *r, size_t bytes);
/* Whether it has waited for room as long as it may. */
bool request_is_starved(struct request *r);

void attempt_begin(struct request *r, int link, int key);
void attempt_advance(struct request *r);
void attempt_end(struct request *r);
/* Each of these settles an attempt that is still running. */
void attempt_succeed(struct request *r);
void attempt_judge_error(struct request *r, spw_span error);
void attempt_fail(struct request *r, spw_reason reason, const char *format, ...) PRINTF_LIKE(3, 4);
void attempt_fail_locally(struct request *r, const char *message);

/* For core: whether the request can be put to this link. */
spw_fit fit_link(void *request, int link);
/* Set the attempt's endpoint, splice and dropped fields. False if there is no memory. */
bool fit_body(struct request *r);
/* Whether the attempt failed on a seal that a second try will leave out. */
bool fit_learn_from_refusal(struct request *r);
/* Start the attempt's call. False if there is no memory. */
bool outbound_call(struct request *r, struct call_spec spec);

/* Pass on the whole events that have come. `at_end`: no more will. */
void relay_events(struct request *r, bool at_end);
/* The answer is finished, so the attempt is a success however its stream ended. */
void relay_finish(struct request *r);

/* These write to `out`, and fail the attempt if they cannot. */
void convert_event(struct request *r, spw_sse_event event, const spw_signal *signal);
void convert_end(struct request *r);
void convert_whole(struct request *r);

/* Spillway's own headers. `link` is the one that answered, or -1. */
void deliver_own_headers(struct request *r, int link);
void deliver_whole(struct request *r, struct buffer *body);
/* Tie the request to the attempt in flight: from here on, its events go to the client. */
void deliver_commit(struct request *r);
/* The head of a stream that no target has answered yet, unless a head has left. */
void deliver_stream_head(struct request *r);
/* Send what `out` holds, as far as the client takes it. True once all of it has left. */
bool deliver_events(struct request *r, bool last);
void deliver_keep_alive(struct request *r);

/* Each of these prepares the error, for failure_send, and returns the outcome to count. */
enum outcome failure_of_walk(struct request *r, spw_move move);
enum outcome failure_of_stream(struct request *r);
enum outcome failure_of_our_own(struct request *r, const char *message);
/* True once the reply has ended. */
bool failure_send(struct request *r);

void record_move(struct request *r, spw_move move);
void record_content(struct request *r);
/* Report the attempt to core, and keep what it teaches. */
void record_result(struct request *r);
void record_unsealing(struct request *r);
/* Say why a link cannot take the request. Returns SPW_UNFIT. */
spw_fit record_unfit(struct request *r, int link, const char *format, ...) PRINTF_LIKE(3, 4);
void record_outcome(struct request *r, enum outcome outcome);

#endif
