/* GET /requests, /requests/ID and /usage. The history answers later, and the client may have left.
 */
#include "base/json_write.h"
#include "core/duration.h"
#include "core/millis.h"
#include "gateway/access.h"
#include "gateway/admin/admin.h"
#include "gateway/own_reply.h"
#include "gateway/request/ledger.h"
#include "gateway/request/request.h"

#include <stdlib.h>

#define USUAL_LIMIT 50
#define MAX_LIMIT 1000
#define DAY_MS INT64_C(86400000)

struct asking {
    struct question question;
    struct responder responder;
    struct gateway *gateway;
    struct conn *conn; /* NULL once it has hung up */
    char client[];
};

static void on_hangup(struct responder *responder) {
    CONTAINER_OF(responder, struct asking, responder)->conn = NULL;
}

static void reply(struct asking *asking) {
    struct question *question = &asking->question;
    bool is_one = question->query.kind == QUERY_ONE;
    if (question->problem) {
        refuse(asking->gateway, asking->conn, 503, "history_unavailable",
               "the history cannot be read: %s", question->problem);
    } else if (is_one && !question->answer.len) {
        refuse(asking->gateway, asking->conn, 404, "unknown_request",
               "no request that is kept has this id");
    } else {
        struct buffer out = reply_buffer(asking->gateway);
        buffer_add(&out, buffer_span(&question->answer));
        buffer_puts(&out, is_one ? "\n" : "]}\n");
        out.failed |= question->answer.failed;
        reply_ok(asking->gateway, asking->conn, JSON_TYPE, &out);
    }
}

static void on_answer(struct question *question) {
    struct asking *asking = CONTAINER_OF(question, struct asking, question);
    if (asking->conn) reply(asking);
    buffer_free(&question->answer);
    free(asking);
}

static void put_in_flight(struct buffer *out, const struct gateway *gateway, struct query *query) {
    for (const struct ledger *ledger = NULL;
         query->limit && (ledger = requests_before(gateway, ledger));) {
        const struct record *record = &ledger->record;
        if ((query->client && !span_is(record->texts[TEXT_CLIENT], query->client)) ||
            (query->kind == QUERY_ONE && record->id != query->id))
            continue;
        ledger_write_json(out, ledger, query->kind == QUERY_ONE);
        query->limit--;
    }
}

/* A client that is no admin sees only its own. */
static void ask(struct gateway *gateway, struct conn *conn, struct query query,
                const char *opening) {
    const struct client *client = access_client(gateway->routing->config, conn_request(conn));
    spw_span name = span_of(client && !client->admin ? client->name : NULL);
    struct asking *asking = calloc(1, sizeof *asking + name.len + 1);
    if (!asking) {
        refuse(gateway, conn, 503, "out_of_memory", "the gateway is out of memory");
        return;
    }
    *asking =
        (struct asking){{.query = query, .on_answer = on_answer}, {NULL, on_hangup}, gateway, conn};
    struct question *question = &asking->question;
    if (name.ptr) question->query.client = memcpy(asking->client, name.ptr, name.len);
    buffer_puts(&question->answer, opening);
    if (query.kind == QUERY_ONE || (query.id == INT64_MAX && !query.failed_only))
        put_in_flight(&question->answer, gateway, &question->query);
    conn_request(conn)->data = &asking->responder;
    if (question->query.limit && history_ask(gateway->history, question)) return;
    if (question->query.limit) question->problem = "too many questions are waiting";
    on_answer(question);
}

static bool read_id(spw_span text, uint64_t *id) {
    char digits[REQUEST_ID_SIZE] = "", *end;
    if (text.len != sizeof digits - 1) return false;
    *id = strtoull(memcpy(digits, text.ptr, text.len), &end, 16);
    return !*end && *id <= INT64_MAX;
}

void serve_one_request(struct gateway *gateway, struct conn *conn) {
    struct query query = {QUERY_ONE, .limit = 1};
    if (read_id(span_without_slashes(span_after(conn_request(conn)->path, strlen("/requests/"))),
                &query.id))
        ask(gateway, conn, query, "");
    else
        refuse(gateway, conn, 404, "unknown_request",
               "a request's id is 16 hexadecimal digits, as in x-spillway-request-id");
}

static bool read_list_parameter(struct query *query, spw_span name, spw_span value) {
    int64_t limit = spw_json_valid(value) ? spw_json_integer(value, 0) : 0;
    if (span_is(name, "before")) return read_id(value, &query->id);
    if (span_is(name, "failed")) query->failed_only = !span_in(value, "0|false");
    if (span_is(name, "limit")) query->limit = limit >= 1 && limit <= MAX_LIMIT ? (int)limit : 0;
    return span_in(name, "failed|limit") && query->limit;
}

void serve_requests(struct gateway *gateway, struct conn *conn) {
    struct query query = {QUERY_LIST, .id = INT64_MAX, .limit = USUAL_LIMIT};
    for (spw_span rest = conn_request(conn)->query; rest.len;) {
        spw_span value = span_cut(&rest, '&'), name = span_cut(&value, '=');
        if (read_list_parameter(&query, name, value)) continue;
        refuse(gateway, conn, 400, "invalid_request",
               "/requests takes failed, before=ID, and a limit from 1 to %d", MAX_LIMIT);
        return;
    }
    ask(gateway, conn, query, "{\"requests\":[");
}

static bool read_usage_parameter(struct query *query, spw_span name, spw_span value) {
    static const char *const groupings[GROUPINGS] = {[BY_TARGET] = "target",
                                                     [BY_CLIENT] = "client",
                                                     [BY_ROUTE] = "route",
                                                     [BY_DAY] = "day",
                                                     [BY_HOUR] = "hour"};
    int64_t ms;
    if (span_is(name, "since") && spw_read_duration(&value, &ms) && !value.len) {
        query->since_ms = ms_until(unix_now_ms(), ms);
        return true;
    }
    for (enum grouping by = 0; span_is(name, "by") && by < GROUPINGS; by++) {
        query->by = by;
        if (span_is_nocase(value, groupings[by])) return true;
    }
    return false;
}

void serve_usage(struct gateway *gateway, struct conn *conn) {
    struct query query = {QUERY_USAGE, .limit = 1, .since_ms = unix_now_ms() - DAY_MS};
    for (spw_span rest = conn_request(conn)->query; rest.len;) {
        spw_span value = span_cut(&rest, '&'), name = span_cut(&value, '=');
        if (read_usage_parameter(&query, name, value)) continue;
        refuse(gateway, conn, 400, "invalid_request",
               "`since` is a duration such as 12h or 7d, and `by` is target, client, route, day or "
               "hour");
        return;
    }
    ask(gateway, conn, query, "{\"usage\":[");
}
