#include "gateway/request/request.h"

#include "core/json/json.h"
#include "gateway/access.h"
#include "gateway/admin/admin.h"

#include <stdlib.h>

#define LACKS_COUNT_MS 600000

static enum flow step_choose(struct request *r);

static enum flow step_flush(struct request *r) { return deliver_events(r, true) ? DONE : PARK; }

static enum flow step_refuse(struct request *r) {
    if (request_now(r) >= r->leave_ms) return failure_send(r) ? DONE : PARK;
    if (r->committed) deliver_events(r, false);
    request_wake_at(r, r->leave_ms);
    return PARK;
}

/* The error is ready. The body goes first, since pacing may hold the reply for a while. */
static enum flow fail(struct request *r, enum outcome outcome) {
    int64_t now_ms = request_now(r);
    record_outcome(r, outcome);
    /* Agents ask for a count as a matter of course, and do well without one. */
    if (r->endpoint == ENDPOINT_COUNT_TOKENS && r->failure.status == 404)
        spw_walk_cancel(&r->walk, now_ms);
    r->leave_ms = now_ms + spw_walk_fail(&r->walk, now_ms);
    r->keep_alive_ms = NEVER;
    attempt_end(r);
    request_free_body(r);
    r->step = step_refuse;
    return MORE;
}

static enum flow succeed(struct request *r) {
    record_outcome(r, OUTCOME_OK);
    if (!r->body.stream) {
        deliver_whole(r, r->attempt.completion ? &r->out : &r->attempt.in);
        return DONE;
    }
    deliver_commit(r);
    attempt_end(r);
    r->step = step_flush;
    return MORE;
}

static bool lacks_count_tokens(const struct request *r) {
    spw_reason reason = r->attempt.judgement.reason;
    int status = call_status(r->attempt.call);
    return r->endpoint == ENDPOINT_COUNT_TOKENS &&
           (reason == SPW_REASON_MODEL_NOT_FOUND || reason == SPW_REASON_BAD_RESPONSE ||
            status == 404 || status == 501);
}

static enum flow step_attempt(struct request *r) {
    struct attempt *attempt = &r->attempt;
    attempt_advance(r);
    if (attempt->state == ATTEMPT_RUNNING) return PARK;
    if (attempt->state == ATTEMPT_LOCAL_FAULT)
        return fail(r, failure_of_our_own(r, attempt->judgement.message));
    if (fit_learn_from_refusal(r)) {
        record_unsealing(r);
        attempt_end(r);
        buffer_free(&r->out);
        attempt_begin(r, attempt->link, attempt->key);
        return MORE;
    }
    if (lacks_count_tokens(r)) {
        r->route->targets[attempt->link]->lacks_count_until_ms = request_now(r) + LACKS_COUNT_MS;
        fit_link(r, attempt->link);
        spw_walk_decline(&r->walk);
    } else {
        record_result(r);
        if (attempt->judgement.reason == SPW_REASON_OK) return succeed(r);
        if (r->committed) return fail(r, failure_of_stream(r));
    }
    attempt_end(r);
    buffer_free(&r->out);
    r->step = step_choose;
    return MORE;
}

static enum flow step_choose(struct request *r) {
    spw_move move = spw_walk_next(&r->walk, request_now(r));
    record_move(r, move);
    switch (move.kind) {
    case SPW_MOVE_SEND:
        attempt_begin(r, move.link, move.key);
        r->step = step_attempt;
        return MORE;
    case SPW_MOVE_WAIT: request_wake_at(r, request_now(r) + move.wait_ms); return PARK;
    case SPW_MOVE_PAUSE:
        return request_is_starved(r) ? fail(r, failure_of_our_own(r, NO_ROOM)) : PARK;
    case SPW_MOVE_FAIL: break;
    }
    if (move.cause == SPW_NOTHING_FITS && r->lacked_room)
        return fail(r, failure_of_our_own(r, NO_ROOM));
    return fail(r, failure_of_walk(r, move));
}

void request_free_body(struct request *r) {
    if (r->attempt.call) call_forget_body(r->attempt.call);
    splice_free(&r->attempt.splice);
    buffer_free(&conn_request(r->conn)->body);
    if (r->translation) translation_free_drafts(r->translation);
    r->body = (struct body){.stream = r->body.stream};
}

static void on_closed(uv_handle_t *timer) {
    struct request *r = timer->data;
    routing_release(r->routing);
    gateway_release(r->gateway);
    free(r);
}

/* Success, failure and a hang-up all end here. The connection may have moved on by now. */
static void request_end(struct request *r) {
    attempt_end(r);
    spw_walk_cancel(&r->walk, request_now(r));
    buffer_free(&r->out);
    buffer_free(&r->failure.body);
    buffer_free(&r->kept.body);
    if (r->translation) translation_free(r->translation);
    free(r->translation);
    free(r->causes);
    r->gateway->in_flight--;
    uv_close((uv_handle_t *)&r->timer, on_closed);
}

void request_hang_up(struct request *r) {
    if (r->step == step_attempt && r->attempt.form == FORM_EVENTS &&
        spw_progress_finished(&r->attempt.progress)) {
        /* Some clients leave as soon as they have read the finish. */
        attempt_succeed(r);
        record_result(r);
        record_outcome(r, OUTCOME_OK);
    } else if (r->step == step_attempt || r->step == step_choose) {
        record_outcome(r, OUTCOME_CANCELLED);
    }
    request_end(r);
}

static void on_timer(uv_timer_t *timer) {
    struct request *r = timer->data;
    r->timer_ms = NEVER;
    request_run(r);
}

void request_run(struct request *r) {
    enum flow flow;
    uv_update_time(r->gateway->loop);
    do {
        r->wake_ms = NEVER;
        flow = r->step(r);
    } while (flow == MORE);
    if (flow == DONE) {
        request_end(r);
        return;
    }
    deliver_keep_alive(r);
    /* Deadlines mostly move later, so the timer is left to find that out when it fires. */
    if (r->wake_ms >= r->timer_ms) return;
    r->timer_ms = r->wake_ms;
    uv_timer_start(&r->timer, on_timer, (uint64_t)ms_until(r->wake_ms, request_now(r)), 0);
}

static void on_room(struct claim *claim) {
    request_run(CONTAINER_OF(claim, struct request, claim));
}

bool request_claim(struct request *r, size_t bytes) {
    bool granted = claim_work(&r->claim, bytes);
    r->starved_since_ms = granted ? NEVER : ms_min(r->starved_since_ms, request_now(r));
    return granted;
}

bool request_is_starved(struct request *r) {
    int64_t until_ms = ms_add(r->starved_since_ms, request_config(r)->policy.max_wait_ms);
    request_wake_at(r, until_ms);
    return request_now(r) >= until_ms;
}

/* All that decides whether a provider takes the request, a reloaded `set` or `drop` included. */
static uint64_t fingerprint(void *context) {
    const struct request *r = context;
    const struct http_request *http = conn_request(r->conn);
    uint64_t hash =
        gateway_hash(r->gateway, r->body.text, r->endpoint + r->routing->serial * ENDPOINT_COUNT);
    hash = gateway_hash(r->gateway, http->query, hash);
    hash = gateway_hash(r->gateway, http_header(http, "anthropic-version"), hash);
    return gateway_hash(r->gateway, http_header(http, "anthropic-beta"), hash);
}

static void start(struct request *r) {
    struct gateway *gateway = r->gateway;
    struct http_request *http = conn_request(r->conn);
    int64_t keep_alive_ms = request_config(r)->timeouts.keep_alive_ms;
    gateway->refs++;
    gateway->in_flight++;
    r->routing->refs++;
    http->data = r;
    gateway_name_request(gateway, r->id);
    r->step = step_choose;
    r->timer_ms = r->starved_since_ms = NEVER;
    r->keep_alive_ms = r->body.stream && keep_alive_ms ? request_now(r) + keep_alive_ms : NEVER;
    r->failed_link = r->kept_link = -1;
    r->out.budget = r->kept.body.budget = &gateway->budget;
    uv_timer_init(gateway->loop, &r->timer);
    r->timer.data = r;
    claim_init(&r->claim, &gateway->budget, on_room);

    spw_request request = {.fingerprint = fingerprint, .fit = fit_link, .context = r};
    access_identify(gateway, http, &request);
    spw_walk_begin(&r->walk, &r->route->core, &request, request_now(r));
    request_run(r);
}

void request_begin(struct gateway *gateway, struct conn *conn, enum endpoint endpoint) {
    struct body body;
    char problem[BODY_PROBLEM_SIZE], name[256];
    if (!body_read(buffer_span(&conn_request(conn)->body), &body, problem)) {
        refuse(gateway, conn, 400, "invalid_request", "%s", problem);
        return;
    }
    spw_span escaped = json_inner(body.model);
    spw_span model = {name, spw_json_unescape(&escaped, name, sizeof name)};
    struct route *route = routing_route(gateway->routing, model);
    struct request *r = route ? calloc(1, sizeof *r) : NULL;
    if (!route) refuse_unknown_route(gateway, conn, model);
    if (route && !r) refuse(gateway, conn, 503, "out_of_memory", NO_MEMORY);
    if (!r) return;
    r->gateway = gateway;
    r->routing = gateway->routing;
    r->route = route;
    r->conn = conn;
    r->endpoint = endpoint;
    r->body = body;
    r->body.stream = body.stream && endpoint < ENDPOINT_EMBEDDINGS;
    uv_update_time(gateway->loop);
    start(r);
}
