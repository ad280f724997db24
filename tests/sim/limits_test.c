/* Requests that queue, hang up and time out at gates whose limits are reloaded. The test keeps its
 * own count of what each key and the client have in flight and have sent. */
#include "core/millis.h"
#include "unit/check.h"

#define LINKS 3 /* the last two are of one provider */
#define KEYS 2
#define REQUESTS 120
#define CLIENT 2

struct limit {
    spw_gate *gate;
    int concurrency, rpm, in_flight[KEYS], sent_count[KEYS];
    int64_t sent_ms[KEYS][8 * REQUESTS];
};

static struct request {
    spw_turn *turn;
    int64_t next_ms, leaves_ms, arrived_ms;
    spw_move move;
    enum { COMING, WAITING, QUEUED, SENT, ENDED } phase;
    bool has_sent, is_limited;
} requests[REQUESTS];

static struct {
    uint64_t seed, dice;
    int64_t now_ms;
    spw_policy policy;
    spw_target targets[LINKS];
    spw_link links[LINKS];
    spw_memory *memory;
    struct limit limits[3];
    bool is_stormy;
    int queued, over_limit;
} w;

#define HOLDS(condition)                                                                           \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("seed %d at %d ms: %s", (int)w.seed, (int)w.now_ms, #condition);              \
    } while (0)

static int dice(int below) { return roll(&w.dice, below); }
static struct limit *limit_of(int link) { return &w.limits[link > 0]; }

static void set_limit(struct limit *limit) {
    limit->concurrency = 1 + dice(3);
    limit->rpm = dice(2) ? 0 : 5 + dice(30);
    spw_gate_limit(limit->gate, limit->concurrency, limit->rpm, dice(3) ? 0 : dice(5000));
}

static void count_send(struct limit *limit, int key) {
    int count = limit->sent_count[key]++;
    limit->sent_ms[key][count] = w.now_ms;
    HOLDS(!limit->rpm || count < limit->rpm ||
          w.now_ms - limit->sent_ms[key][count - limit->rpm] > 60000);
}

static void leave_target(struct request *r) {
    if (r->phase == SENT) limit_of(r->move.link)->in_flight[r->move.key]--;
    r->phase = WAITING;
}

static void end(struct request *r) {
    leave_target(r);
    w.limits[CLIENT].in_flight[0] -= r->has_sent && r->is_limited;
    r->phase = ENDED;
}

static void take_place(struct request *r) {
    struct limit *limit = limit_of(r->move.link), *client = &w.limits[CLIENT];
    HOLDS(++limit->in_flight[r->move.key] <= limit->concurrency);
    count_send(limit, r->move.key);
    if (!r->has_sent && r->is_limited) HOLDS(++client->in_flight[0] <= client->concurrency);
    /* While all is well, nobody overtakes an earlier request that waits for the same target. */
    for (const struct request *other = requests; !w.is_stormy && other < r; other++)
        HOLDS(other->phase != QUEUED || other->move.link != r->move.link);
    r->has_sent = true;
    r->phase = SENT;
    r->next_ms = w.now_ms + 1 + dice(4000);
}

static void choose(struct request *r) {
    r->move = spw_turn_next(r->turn, w.now_ms);
    r->phase = r->move.cause == SPW_QUEUED ? QUEUED : WAITING;
    r->next_ms = w.now_ms + r->move.wait_ms;
    w.queued += r->phase == QUEUED;
    w.over_limit += r->move.cause == SPW_OVER_LIMIT;
    if (r->move.kind == SPW_MOVE_WAIT)
        HOLDS(r->move.wait_ms > 0 && w.now_ms - r->arrived_ms < 120000);
    if (r->move.kind == SPW_MOVE_SEND) take_place(r);
    if (r->move.kind != SPW_MOVE_FAIL) return;
    spw_turn_fail(r->turn, w.now_ms);
    end(r);
}

static void arrive(struct request *r) {
    static void *storage[REQUESTS];
    void **own = &storage[r - requests];
    if (!*own) *own = malloc(spw_turn_size());
    spw_request request = {(uint64_t)(r - requests), 1, .context = r};
    r->turn = spw_turn_begin(*own, &(spw_route){&w.policy, w.links, LINKS, NULL}, &request,
                             w.memory, w.now_ms);
    for (int link = 0; link < LINKS; link++) spw_turn_gate(r->turn, link, limit_of(link)->gate);
    if (r->is_limited) spw_turn_gate(r->turn, SPW_CLIENT_GATE, w.limits[CLIENT].gate);
    spw_turn_set(r->turn, SPW_PATIENCE_MS, 1000);
    r->arrived_ms = w.now_ms;
    choose(r);
}

static void hear_result(struct request *r) {
    static const spw_reason failures[] = {SPW_REASON_TIMEOUT, SPW_REASON_RATE_LIMIT,
                                          SPW_REASON_BAD_REQUEST};
    if (w.is_stormy && !dice(8) && spw_turn_repair(r->turn, SPW_REASON_BAD_REQUEST, 1, w.now_ms)) {
        count_send(limit_of(r->move.link), r->move.key);
        return;
    }
    spw_reason reason = w.is_stormy && !dice(3) ? failures[dice(3)] : SPW_REASON_OK;
    spw_turn_report(r->turn, reason, 0, w.now_ms);
    leave_target(r);
    if (reason == SPW_REASON_OK)
        end(r);
    else
        choose(r);
}

static int64_t due_ms(const struct request *r) {
    return r->phase == ENDED ? INT64_MAX : ms_min(r->next_ms, r->leaves_ms);
}

static void step(struct request *r) {
    if (r->phase == COMING) {
        arrive(r);
    } else if (r->leaves_ms <= w.now_ms) {
        spw_turn_hang_up(r->turn, &(spw_change){0}, w.now_ms);
        end(r);
    } else if (r->phase == SENT) {
        hear_result(r);
    } else {
        choose(r);
    }
    if (!dice(60)) set_limit(&w.limits[dice(2)]);
    for (int woken = 0; (r = spw_memory_due(w.memory, w.now_ms)); woken++) {
        HOLDS(woken < 2 * REQUESTS);
        choose(r);
    }
}

static void play(uint64_t seed) {
    static void *memory, *gates[3];
    if (!memory) memory = malloc(spw_memory_size());
    w.seed = w.dice = seed;
    w.is_stormy = seed % 2;
    w.memory = spw_memory_init(memory);
    spw_policy_defaults(&w.policy);
    for (int i = 0; i < 3; i++) {
        if (!gates[i]) gates[i] = malloc(spw_gate_size());
        w.limits[i] = (struct limit){.gate = spw_gate_init(gates[i])};
        set_limit(&w.limits[i]);
        spw_target_init(&w.targets[i], i ? KEYS : 1);
        w.links[i] = (spw_link){&w.targets[i], 0};
    }
    for (int i = 0, at_ms = 0, gap_ms = 50 + dice(1500); i < REQUESTS;
         i++, at_ms += 1 + dice(gap_ms))
        requests[i] = (struct request){.next_ms = at_ms,
                                       .leaves_ms = dice(5) ? INT64_MAX : at_ms + 1 + dice(6000),
                                       .is_limited = !dice(4)};
    for (;;) {
        struct request *next = requests;
        for (struct request *r = requests; r < requests + REQUESTS; r++)
            if (due_ms(r) < due_ms(next)) next = r;
        if (next->phase == ENDED) break;
        w.now_ms = due_ms(next);
        step(next);
    }
    for (int i = 0; i < 3; i++) HOLDS(spw_gate_in_flight(w.limits[i].gate) == 0);
    HOLDS(spw_memory_queued(w.memory, NULL) == 0);
}

TEST(no_place_leaks_no_limit_is_passed_and_nobody_is_overtaken) {
    for (uint64_t seed = 1; seed <= 600; seed++) play(seed);
    assert_true(w.queued > 10000 && w.over_limit > 100);
}

TEST(conversations_split_by_weight) {
    static const int weights[] = {1, 3, 6};
    int shares[3] = {0};
    for (uint64_t conversation = 0; conversation < 20000; conversation++) {
        uint64_t best = 0;
        for (uint64_t i = 1; i < 3; i++)
            if (spw_balance_rank(conversation, i, weights[i]) <
                spw_balance_rank(conversation, best, weights[best]))
                best = i;
        shares[best]++;
    }
    for (int i = 0; i < 3; i++)
        assert_in_range(shares[i], weights[i] * 2000 - 250, weights[i] * 2000 + 250);
}

RUN(CASE(no_place_leaks_no_limit_is_passed_and_nobody_is_overtaken),
    CASE(conversations_split_by_weight))
