/* One call to a provider, from its start to its verdict. It knows nothing of the policy. */
#ifndef SPILLWAY_GATEWAY_REQUEST_ATTEMPT_H
#define SPILLWAY_GATEWAY_REQUEST_ATTEMPT_H

#include "gateway/request/provider_answer.h"

enum reply_form { FORM_UNKNOWN, FORM_ERROR, FORM_WHOLE, FORM_EVENTS };

struct verdict {
    bool is_our_fault; /* as the message says; nobody is blamed */
    int status;        /* 0 if no reply came */
    spw_judgement judgement;
    spw_span evidence;      /* the provider's own error, until the attempt ends; may be absent */
    bool is_doubtful;       /* it blames the request, but its status does not */
    struct repairs repairs; /* those that it calls for, until the attempt ends */
    bool is_whole;          /* `evidence` was not cut short */
};

struct attempt {
    const struct request_body *body;
    struct upstream_request request;
    struct provider_answer answer;
    struct call *call; /* NULL between attempts, and until there is a key */
    struct key_claim key;
    bool awaits_key;
    struct waker *waker;
    int64_t started_ms, heard_ms;
    int64_t silence_limit_ms; /* its owner may set this once it has begun */
    enum reply_form form;
    struct buffer in;
    bool paused, oversized;
    bool is_live, client_is_behind; /* as attempt_pace last said */
    char words[128];                /* of an ending */
    struct verdict verdict;
};

/* What is for the client goes into `out`. The waker runs whenever there is news. */
void attempt_begin(struct attempt *a, const struct request_body *body, int link, int key,
                   struct waker *waker, struct buffer *out);
/* Takes in what has come. NULL while it goes on; after a verdict, only attempt_end may follow. */
const struct verdict *attempt_advance(struct attempt *a);
/* The verdict on one whose silence its client has given up on. */
const struct verdict *attempt_abandon(struct attempt *a);
/* After an attempt_advance that gave NULL: whether the client is getting `out`, and lags. */
void attempt_pace(struct attempt *a, bool is_live, bool client_is_behind);
/* After a verdict against its key. Whether that is one that changes, and will now be renewed. */
bool attempt_refuse_key(const struct attempt *a);
/* Stops borrowing from the request's body, unless some is still to be sent. */
bool attempt_forget_body(struct attempt *a);
/* It may have ended already, or be all zeros. */
void attempt_end(struct attempt *a);

static inline bool attempt_has_content(const struct attempt *a) {
    return a->answer.stream.has_content;
}
static inline bool attempt_is_at_work(const struct attempt *a) {
    return a->answer.stream.is_at_work;
}
static inline bool attempt_is_whole(const struct attempt *a) {
    return spw_stream_is_whole(&a->answer.stream);
}

#endif
