#include "gateway/request/request.h"

#include "gateway/models.h"
#include "gateway/request/watch.h"

#include <stdio.h>
#include <stdlib.h>

#define LACKS_COUNT_MS 600000

enum flow { MORE, PARK, DONE };

struct request {
    struct context context;
    struct responder responder;
    struct list in_gateway;
    struct routing *routing;
    enum flow (*step)(struct request *);
    struct waker waker;
    spw_turn *turn;
    bool has_content; /* core has heard of the attempt's */
    bool has_renewed; /* its key, since core chose the target */
    int64_t leave_ms; /* until when pacing holds the error */

    struct request_body body;
    struct attempt attempt;
    struct causes causes;
    struct client_reply reply;
    struct client_error error;
    struct watch watch;
    max_align_t turn_storage[];
};

static int64_t now_ms(const struct request *r) { return context_now(&r->context); }

static uint64_t tell_fingerprint(void *request) {
    struct request *r = request;
    /* A stream that is under way has no body left, and cannot be sent again. */
    if (r->body.bytes.len) r->causes.fingerprint = request_body_fingerprint(&r->body);
    return r->causes.fingerprint;
}

static spw_fit tell_fit(void *request, int link) {
    struct request *r = request;
    char why[SPW_MESSAGE_SIZE];
    const char *withheld = context_withheld(&r->context, link);
    if (withheld) {
        causes_add_unfit(&r->causes, link, withheld);
        r->causes.withheld_status =
            strcmp(withheld, PAUSED) == 0 || r->causes.withheld_status == 503 ? 503 : 429;
        return SPW_UNFIT;
    }
    spw_fit fit = request_body_fit(&r->body, link, &r->waker, why);
    if (fit == SPW_UNFIT) causes_add_unfit(&r->causes, link, why);
    return fit;
}

/* A place may have come free, or the next in the queue may have its turn. */
static void stir_queue(struct gateway *gateway) {
    if (gateway->has_queue) gateway_wake_soon(gateway);
}

static void end_attempt(struct request *r) {
    stir_queue(r->context.gateway);
    watch_attempt_end(&r->watch, &r->attempt);
    attempt_end(&r->attempt);
    waker_end_claim(&r->waker);
    if (!r->reply.committed) buffer_free(&r->reply.out);
}

static enum flow step_flush(struct request *r) {
    return client_reply_events(&r->reply, true) ? DONE : PARK;
}

static enum flow step_refuse(struct request *r) {
    if (now_ms(r) >= r->leave_ms || r->context.gateway->is_cutting)
        return client_error_send(&r->error, &r->reply) ? DONE : PARK;
    if (r->reply.committed) client_reply_events(&r->reply, false);
    waker_at(&r->waker, r->leave_ms);
    return PARK;
}

static struct client_error *new_error(struct request *r) {
    r->error = (struct client_error){.context = &r->context, .is_event = r->reply.head_sent};
    return &r->error;
}

/* The error is ready. The body goes first, since pacing may hold the reply for a while. */
static enum flow fail(struct request *r) {
    watch_error(&r->watch, &r->error);
    /* Agents ask for a count as a matter of course, and do well without one. */
    if (r->context.purpose == PURPOSE_COUNT_TOKENS && r->error.status == 404)
        spw_turn_cancel(r->turn, now_ms(r));
    r->leave_ms = now_ms(r) + spw_turn_fail(r->turn, now_ms(r));
    r->reply.keep_alive_ms = NEVER;
    end_attempt(r);
    request_body_release(&r->body);
    r->step = step_refuse;
    return MORE;
}

static enum flow fail_by_our_fault(struct request *r, const char *message) {
    client_error_of_our_own(new_error(r), message);
    return fail(r);
}

static struct answerer answerer_of(const struct attempt *attempt) {
    return (struct answerer){attempt->request.link, call_headers(attempt->call),
                             &attempt->request.dropped};
}

/* From here on there is no other attempt, so the body is of no use once it is sent. */
static void commit(struct request *r) {
    struct answerer answerer = answerer_of(&r->attempt);
    if (!r->reply.committed) client_reply_commit(&r->reply, &answerer);
    if (r->body.bytes.len && attempt_forget_body(&r->attempt)) request_body_release(&r->body);
}

/* A count of tokens is no part of a target's traffic, unless it fails. */
static bool is_counted(const struct request *r) {
    return r->context.purpose != PURPOSE_COUNT_TOKENS;
}

static int64_t *usual_ms(const struct request *r, int link) {
    return &context_target(&r->context, link)->usual_ms[r->context.stream];
}

static void share_change(struct request *r, spw_change change, spw_reason reason) {
    struct target *target = context_target(&r->context, r->attempt.request.link);
    struct gateway *gateway = r->context.gateway;
    int key = r->attempt.request.key;
    if (r->context.purpose != PURPOSE_ANSWER) return;
    if (change.benched_ms)
        news_tell_health(gateway, target, target_blamed_health(target, reason, key));
    if (!change.recovered) return;
    news_tell_health(gateway, target, &target->core.health);
    news_tell_health(gateway, target, &target->core.keys[key]);
}

static void report_content(struct request *r) {
    if (r->has_content) return;
    r->has_content = true;
    context_target(&r->context, r->attempt.request.link)->answered_ms =
        r->context.chain.stages[r->attempt.request.link].owner->answered_ms = now_ms(r);
    int64_t *usual = usual_ms(r, r->attempt.request.link),
            took_ms = now_ms(r) - r->attempt.started_ms;
    *usual = *usual ? (*usual * 3 + took_ms) / 4 : took_ms;
    if (mending_teach(&r->body.mending, &r->context, r->attempt.request.link))
        watch_lesson(&r->watch, r->attempt.request.link, &r->body.mending.made);
    spw_change change = spw_turn_content(r->turn, now_ms(r));
    if (is_counted(r)) watch_content(&r->watch, &r->attempt, change);
    share_change(r, change, SPW_REASON_OK);
}

static void report_success(struct request *r) {
    report_content(r);
    spw_change change = spw_turn_report(r->turn, SPW_REASON_OK, 0, now_ms(r));
    if (is_counted(r)) watch_result(&r->watch, &r->attempt, SPW_REASON_OK, change);
    share_change(r, change, SPW_REASON_OK);
    watch_outcome(&r->watch, OUTCOME_OK);
}

static void record_failure(struct request *r, const struct verdict *verdict, spw_change change) {
    causes_add_failure(&r->causes, &r->attempt, change);
    watch_result(&r->watch, &r->attempt, verdict->judgement.reason, change);
    share_change(r, change, verdict->judgement.reason);
}

static void report_failure(struct request *r, const struct verdict *verdict) {
    const spw_judgement *judgement = &verdict->judgement;
    spw_turn_set(r->turn, SPW_IN_DOUBT, verdict->is_doubtful);
    record_failure(r, verdict,
                   spw_turn_report(r->turn, judgement->reason, judgement->wait_ms, now_ms(r)));
}

static enum flow succeed(struct request *r) {
    report_success(r);
    if (!r->context.stream) {
        struct answerer answerer = answerer_of(&r->attempt);
        client_reply_whole(&r->reply, &answerer);
        return DONE;
    }
    commit(r);
    end_attempt(r);
    request_body_release(&r->body);
    r->step = step_flush;
    return MORE;
}

static bool lacks_count_tokens(const struct request *r, const struct verdict *verdict) {
    spw_reason reason = verdict->judgement.reason;
    return r->context.purpose == PURPOSE_COUNT_TOKENS &&
           (reason == SPW_REASON_MODEL_NOT_FOUND || reason == SPW_REASON_BAD_RESPONSE ||
            verdict->status == 404 || verdict->status == 501);
}

static enum flow step_choose(struct request *r);
static enum flow step_attempt(struct request *r);

static enum flow begin_attempt(struct request *r, int link, int key) {
    attempt_begin(&r->attempt, &r->body, link, key, &r->waker, &r->reply.out);
    watch_attempt(&r->watch, link);
    r->attempt.silence_limit_ms = spw_turn_get(r->turn, SPW_SILENCE_LIMIT_MS);
    spw_turn_set(r->turn, SPW_PATIENCE_MS, context_link(&r->context, link)->timeouts.patience_ms);
    spw_turn_set(r->turn, SPW_USUAL_MS, *usual_ms(r, link));
    r->has_content = false;
    r->step = step_attempt;
    return MORE;
}

/* Whether the request is to go to the same target again, with the repairs that the refusal names.
 */
static bool mend(struct request *r, const struct verdict *verdict) {
    int link = r->attempt.request.link;
    if (!vector_count(&verdict->repairs.list)) return false;
    const struct repair *first = verdict->repairs.list.items;
    if (first->kind == REPAIR_DIALECT &&
        !request_body_speaks(&r->body, dialects[first->amount], &r->waker))
        return false;
    if (!spw_turn_repair(r->turn, verdict->judgement.reason, repair_hash(first), now_ms(r)))
        return false;
    request_body_mend(&r->body, link, &verdict->repairs);
    return true;
}

static enum flow move_on(struct request *r, const struct verdict *verdict) {
    int link = r->attempt.request.link;
    bool renews = verdict->judgement.reason == SPW_REASON_AUTH && !r->has_renewed &&
                  !r->reply.committed && attempt_refuse_key(&r->attempt);
    r->has_renewed |= renews;
    if (renews || mend(r, verdict)) {
        watch_resend(&r->watch, &r->attempt);
        end_attempt(r);
        return begin_attempt(r, link, r->attempt.request.key);
    }
    if (lacks_count_tokens(r, verdict)) {
        context_target(&r->context, link)->lacks_count_until_ms = now_ms(r) + LACKS_COUNT_MS;
        tell_fit(r, link);
        spw_turn_decline(r->turn);
    } else {
        report_failure(r, verdict);
    }
    if (r->reply.committed) {
        client_error_of_broken_stream(new_error(r), link, &verdict->judgement);
        return fail(r);
    }
    end_attempt(r);
    r->step = step_choose;
    return MORE;
}

static enum flow step_attempt(struct request *r) {
    const struct verdict *verdict = attempt_advance(&r->attempt);
    if (!verdict && r->context.gateway->is_cutting) return fail_by_our_fault(r, SHUTTING_DOWN);
    if (attempt_is_at_work(&r->attempt)) report_content(r);
    if (attempt_has_content(&r->attempt) && r->context.route->config->commit == COMMIT_FIRST)
        commit(r);
    if (!verdict) {
        if (r->reply.committed) client_reply_events(&r->reply, false);
        attempt_pace(&r->attempt, r->reply.committed, client_reply_is_behind(&r->reply));
        return PARK;
    }
    if (verdict->is_our_fault) return fail_by_our_fault(r, verdict->judgement.message);
    return verdict->judgement.reason == SPW_REASON_OK ? succeed(r) : move_on(r, verdict);
}

static enum flow step_choose(struct request *r) {
    if (r->context.gateway->is_cutting) return fail_by_our_fault(r, SHUTTING_DOWN);
    if (r->context.gateway->draining) spw_turn_set(r->turn, SPW_WAIT_OUT_MS, 0);
    spw_move move = spw_turn_next(r->turn, now_ms(r));
    watch_move(&r->watch, move);
    if (move.cause == SPW_QUEUED)
        r->context.gateway->has_queue = true;
    else
        stir_queue(r->context.gateway);
    switch (move.kind) {
    case SPW_MOVE_SEND: r->has_renewed = false; return begin_attempt(r, move.link, move.key);
    case SPW_MOVE_WAIT: waker_at(&r->waker, now_ms(r) + move.wait_ms); return PARK;
    case SPW_MOVE_PAUSE: return waker_is_starved(&r->waker) ? fail_by_our_fault(r, NO_ROOM) : PARK;
    case SPW_MOVE_FAIL: break;
    }
    if (move.cause == SPW_NOTHING_FITS && r->body.lacked_room) return fail_by_our_fault(r, NO_ROOM);
    client_error_of_walk(new_error(r), move, &r->causes, request_body_malformed_field(&r->body));
    r->error.retry_is_useless =
        spw_turn_get(r->turn, SPW_RETRY_IS_USELESS) && r->causes.withheld_status != 503;
    return fail(r);
}

static void on_closed(uv_handle_t *timer) {
    struct request *r = CONTAINER_OF(timer, struct request, waker.timer);
    chain_free(&r->context.chain);
    routing_release(r->routing);
    gateway_release(r->context.gateway);
    free(r);
}

/* Success, failure and a hang-up all end here. The connection may have moved on by now. */
static void request_end(struct request *r) {
    end_attempt(r);
    ledger_end(&r->watch.ledger);
    spw_turn_cancel(r->turn, now_ms(r));
    buffer_free(&r->reply.out);
    client_error_free(&r->error);
    causes_free(&r->causes);
    request_body_free(&r->body);
    r->context.gateway->in_flight--;
    list_remove(&r->in_gateway);
    uv_close((uv_handle_t *)&r->waker.timer, on_closed);
}

static void on_hangup(struct responder *responder) {
    struct request *r = CONTAINER_OF(responder, struct request, responder);
    /* Some clients leave as soon as they have read the finish. */
    bool is_served =
        r->step == step_flush || (r->step == step_attempt && attempt_is_whole(&r->attempt));
    spw_change change;
    uv_update_time(r->context.gateway->loop);
    if (is_served && r->step == step_attempt) report_success(r);
    if (!is_served && spw_turn_hang_up(r->turn, &change, now_ms(r)))
        record_failure(r, attempt_abandon(&r->attempt), change);
    if (!is_served && r->step != step_refuse) watch_outcome(&r->watch, OUTCOME_CANCELLED);
    request_end(r);
}

/* Something has happened. Every step works out for itself what, so an extra call does no harm. */
static void request_run(struct request *r) {
    enum flow flow;
    uv_update_time(r->context.gateway->loop);
    do {
        waker_clear(&r->waker);
        flow = r->step(r);
    } while (flow == MORE);
    if (flow == DONE) {
        request_end(r);
        return;
    }
    client_reply_keep_alive(&r->reply, &r->waker);
    waker_set(&r->waker);
}

void requests_run_all(struct gateway *gateway) {
    /* A request may end as it runs, but it ends no other. */
    for (struct list *node = gateway->requests.next, *next; node != &gateway->requests;
         node = next) {
        next = node->next;
        request_run(CONTAINER_OF(node, struct request, in_gateway));
    }
}

static void on_wake(struct waker *waker) {
    request_run(CONTAINER_OF(waker, struct request, waker));
}

static void on_drain(struct responder *responder) {
    request_run(CONTAINER_OF(responder, struct request, responder));
}

const struct ledger *requests_before(const struct gateway *gateway, const struct ledger *later) {
    const struct list *node =
        later ? CONTAINER_OF(later, struct request, watch.ledger)->in_gateway.prev
              : gateway->requests.prev;
    return node == &gateway->requests
               ? NULL
               : &CONTAINER_OF(node, struct request, in_gateway)->watch.ledger;
}

/* A request that has begun may finish, whatever is spent meanwhile. */
static enum flow step_admit(struct request *r) {
    const struct client *client = r->context.who.configured;
    const char *period =
        client ? account_exhausted(account_of(&r->context.gateway->accounts, &client->holder),
                                   &client->holder)
               : NULL;
    r->step = step_choose;
    if (!period) return MORE;
    char message[64];
    snprintf(message, sizeof message, "this client's %s budget is spent", period);
    client_error_of_limit(new_error(r), "budget_exceeded", message, INT32_MAX);
    r->error.retry_is_useless = true;
    return fail(r);
}

static void set_gates(struct request *r) {
    const struct context *context = &r->context;
    const struct accounts *accounts = &context->gateway->accounts;
    for (int link = 0; link < context->chain.core.link_count; link++)
        spw_turn_gate(r->turn, link,
                      account_of(accounts, &context_link(context, link)->provider->holder)->gate);
    if (context->who.configured)
        spw_turn_gate(r->turn, SPW_CLIENT_GATE,
                      account_of(accounts, &context->who.configured->holder)->gate);
}

void requests_run_queued(struct gateway *gateway) {
    for (struct request *r; (r = spw_memory_due(gateway->memory, gateway_now(gateway)));)
        request_run(r);
    gateway->has_queue = spw_memory_queued(gateway->memory, NULL) > 0;
}

/* `context` and `body` are set. */
static void start(struct request *r, struct conn *conn) {
    const struct context *context = &r->context;
    struct gateway *gateway = context->gateway;
    gateway->refs++;
    gateway->in_flight++;
    list_init(&r->in_gateway);
    list_append(&gateway->requests, &r->in_gateway);
    r->routing = gateway->routing;
    r->routing->refs++;
    r->responder = (struct responder){on_drain, on_hangup};
    conn_request(conn)->data = &r->responder;

    spw_request request = {context->who.client, context->who.session, tell_fingerprint, tell_fit,
                           r};
    r->turn =
        spw_turn_begin(r->turn_storage, &context->chain.core, &request, gateway->memory, now_ms(r));
    spw_turn_set(r->turn, SPW_WAIT_OUT_MS, context->route->config->wait_out_ms);
    spw_turn_set(r->turn, SPW_FAIL_OVER_ON, context->route->config->fail_over_on);
    spw_turn_set(r->turn, SPW_CONVERSATION, (int64_t)context->who.conversation);
    set_gates(r);
    waker_init(&r->waker, gateway->loop, &gateway->budget, context->config->policy.max_wait_ms,
               on_wake);
    causes_init(&r->causes, context, spw_turn_walk(r->turn));
    client_reply_init(&r->reply, context, spw_turn_walk(r->turn), conn);
    r->watch = (struct watch){.context = context, .causes = &r->causes};
    ledger_begin(&r->watch.ledger, context);
    r->step = step_admit;
    request_run(r);
}

static void begin_routed(struct gateway *gateway, struct conn *conn,
                         const struct asked_endpoint *asked, struct body body,
                         struct buffer *memo) {
    struct http_request *http = conn_request(conn);
    struct model_name model;
    struct route *route = route_of_request(gateway, conn, asked, &body, &model);
    if (!route) return;
    struct request *r = calloc(1, sizeof *r + spw_turn_size());
    if (!r) {
        refuse(gateway, conn, 503, "out_of_memory", NO_MEMORY);
        return;
    }
    r->context =
        (struct context){.gateway = gateway,
                         .config = gateway->routing->config,
                         .route = route,

                         .http = http,
                         .who = access_identify(gateway, http, route, asked->purpose, &body),
                         .dialect = asked->dialect,
                         .purpose = asked->purpose,
                         .stream = body.stream};
    if (!chain_make(&r->context.chain, gateway, route, model.matched, asked->purpose,
                    r->context.who.conversation)) {
        chain_free(&r->context.chain);
        free(r);
        refuse(gateway, conn, 503, "out_of_memory", NO_MEMORY);
        return;
    }
    struct arena *arena = &r->context.chain.arena;
    r->context.model = arena_text(arena, (spw_span){model.text, model.length});
    r->context.who.name =
        r->context.who.configured ? r->context.who.name : arena_text(arena, span_of(http->peer));
    r->context.number = gateway_name_request(gateway, r->context.id);
    r->body = (struct request_body){.context = &r->context,
                                    .bytes = buffer_take(&http->body),
                                    .memo = buffer_take(memo),
                                    .parsed = body};
    uv_update_time(gateway->loop);
    start(r, conn);
}

void request_begin(struct gateway *gateway, struct conn *conn, const struct asked_endpoint *asked) {
    struct body body;
    struct buffer memo = {.budget = &gateway->budget};
    char problem[BODY_PROBLEM_SIZE];
    if (body_read_with(buffer_span(&conn_request(conn)->body), &memo, asked, &body, problem))
        begin_routed(gateway, conn, asked, body, &memo);
    else
        refuse(gateway, conn, 400, "invalid_request", "%s", problem);
    buffer_free(&memo);
}
