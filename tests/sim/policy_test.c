/* Core on a fake clock, under outages, late results, hang-ups and clients that replay.
 * The promises are checked after every event, against records that are kept apart from core's.
 * SEED=N replays one run. */
#include "core/millis.h"
#include "unit/check.h"

#define SEEDS 3000
#define EVENTS 600
#define TARGETS 4
#define KEYS 2
#define CLIENTS 6
#define HISTORY 1024

enum phase { IDLE, CHOOSING, ATTEMPTING, PACED };

/* One request at a time, and its own caller. */
struct client {
    enum phase phase;
    int64_t next_ms, arrived_ms, failed_ms;
    int route;
    bool replays, impatient;
    uint64_t body;
    spw_walk walk;
    spw_move sent;
    spw_fit fits[TARGETS]; /* by target; an unknown one is settled after a pause */
    int attempts, last_resorts;
    int64_t activations_ms[HISTORY]; /* of its failed requests, then of the one under way */
    int activation_count, settled_count;
};

struct provider {
    spw_reason gives[KEYS];
    bool fails_mid_stream;
    int64_t states_ms, changes_ms;
    int64_t held_until_ms[KEYS];
    uint64_t rejected_body;
    int64_t rejected_until_ms;
};

static struct {
    uint64_t seed, dice, bodies;
    int64_t now_ms;
    bool has_misfits;
    spw_policy policy;
    spw_target targets[TARGETS];
    spw_link links[2][TARGETS];
    spw_callers callers[2];
    spw_route routes[2];
    struct provider providers[TARGETS];
    struct client clients[CLIENTS];
} world;

static struct {
    long successes, trips, waits, hang_ups, probes, last_resorts, paced, holds, pauses, declines,
        unfit;
} seen;

#define PROMISE(holds)                                                                             \
    do {                                                                                           \
        if (!(holds))                                                                              \
            fail_msg("SEED=%llu at %lld ms: %s", (unsigned long long)world.seed,                   \
                     (long long)world.now_ms, #holds);                                             \
    } while (0)

static int dice(int below) { return roll(&world.dice, below); }

static int target_at(const struct client *c, int link) {
    return (int)(world.links[c->route][link].target - world.targets);
}

static uint64_t body_of(void *client) { return ((struct client *)client)->body; }

static spw_fit fit_of(void *client, int link) {
    const struct client *c = client;
    return c->fits[target_at(c, link)];
}

static void build_world(uint64_t seed) {
    memset(&world, 0, sizeof world);
    world.seed = world.dice = seed;
    world.has_misfits = dice(2);
    spw_policy_defaults(&world.policy);
    if (dice(2))
        world.policy.guard = (spw_guard_config){dice(3000), 5000 + dice(60000), 1 + dice(8)};
    for (int i = 0; i < TARGETS; i++) spw_target_init(&world.targets[i], 1 + dice(KEYS));
    for (int route = 0; route < 2; route++) {
        for (int link = 0; link < TARGETS; link++)
            world.links[route][link] = (spw_link){&world.targets[dice(TARGETS)], dice(3)};
        world.routes[route] = (spw_route){&world.policy, world.links[route], 1 + dice(TARGETS),
                                          &world.callers[route]};
    }
    for (int i = 0; i < CLIENTS; i++) {
        struct client *c = &world.clients[i];
        c->route = dice(2);
        c->replays = dice(2);
        c->impatient = dice(4) == 0;
        c->body = ++world.bodies;
        c->failed_ms = INT64_MIN / 2;
    }
}

static void change_weather(struct provider *p) {
    if (world.now_ms < p->changes_ms) return;
    for (int key = 0; key < KEYS; key++)
        p->gives[key] = dice(4) ? (spw_reason)dice(SPW_REASON_COUNT) : SPW_REASON_OK;
    p->states_ms = dice(4) ? 0 : dice(2) ? dice(20000) : INT64_MAX;
    p->fails_mid_stream = dice(10) == 0;
    p->changes_ms = world.now_ms + dice(120000);
}

static void check_activation(struct client *c) {
    const spw_guard_config *guard = &world.policy.guard;
    int count = c->activation_count;
    if (count) PROMISE(world.now_ms - c->activations_ms[count - 1] >= guard->throttle_ms);
    if (count >= guard->limit)
        PROMISE(world.now_ms - c->activations_ms[count - guard->limit] >= guard->window_ms);
    c->activations_ms[c->activation_count++] = world.now_ms;
}

static void send(struct client *c, spw_move move) {
    const struct provider *p = &world.providers[target_at(c, move.link)];
    bool is_free = move.cause != SPW_LAST_RESORT && (c->attempts == 0 || move.link == c->sent.link);
    if (!is_free) check_activation(c);
    PROMISE(fit_of(c, move.link) == SPW_FITS);
    PROMISE(world.now_ms >= p->held_until_ms[move.key]);
    PROMISE(p->rejected_body != c->body || world.now_ms >= p->rejected_until_ms);
    PROMISE(c->last_resorts == 0 && c->attempts <= TARGETS * KEYS);
    c->attempts++;
    c->last_resorts += move.cause == SPW_LAST_RESORT;
    c->sent = move;
    c->phase = ATTEMPTING;
    c->next_ms = world.now_ms + (dice(10) ? dice(50) : dice(40000));
    seen.last_resorts += c->last_resorts;
    seen.probes += c->walk.target_ticket.probe;
}

static void fail_request(struct client *c, spw_move move) {
    const spw_guard_config *guard = &world.policy.guard;
    int64_t hold_ms = spw_walk_fail(&c->walk, world.now_ms);
    if (world.now_ms - c->failed_ms < guard->window_ms)
        PROMISE(world.now_ms + hold_ms >= c->arrived_ms + guard->throttle_ms);
    PROMISE(hold_ms <= guard->throttle_ms);
    for (int link = 0;
         link < world.routes[c->route].link_count && move.cause == SPW_CHAIN_EXHAUSTED; link++)
        PROMISE(c->walk.visits[link].standing != SPW_UNVISITED);
    for (int link = 0; link < world.routes[c->route].link_count && move.cause == SPW_NOTHING_FITS;
         link++)
        PROMISE(fit_of(c, link) == SPW_UNFIT);
    seen.unfit += move.cause == SPW_NOTHING_FITS;
    c->failed_ms = world.now_ms;
    c->phase = PACED;
    c->next_ms = world.now_ms + hold_ms;
    seen.trips += move.cause == SPW_BREAKER_TRIPPED;
    seen.paced += hold_ms > 0;
}

static spw_move choose(struct client *c) {
    spw_move move = spw_walk_next(&c->walk, world.now_ms);
    if (move.kind == SPW_MOVE_SEND) {
        send(c, move);
    } else if (move.kind == SPW_MOVE_WAIT) {
        PROMISE(move.wait_ms > 0 && move.wait_ms <= world.policy.max_wait_ms);
        c->phase = CHOOSING;
        c->next_ms = world.now_ms + move.wait_ms;
        seen.waits++;
    } else if (move.kind == SPW_MOVE_PAUSE) {
        PROMISE(fit_of(c, move.link) == SPW_FIT_UNKNOWN);
        c->fits[target_at(c, move.link)] = dice(4) ? SPW_FITS : SPW_UNFIT;
        c->phase = CHOOSING;
        c->next_ms = world.now_ms + dice(500);
        seen.pauses++;
    } else {
        fail_request(c, move);
    }
    return move;
}

static void arrive(struct client *c) {
    if (!c->replays) c->body = ++world.bodies;
    const spw_route *route = &world.routes[c->route];
    for (int i = 0; i < TARGETS; i++)
        c->fits[i] = world.has_misfits && dice(4) == 0 ? (spw_fit)dice(3) : SPW_FITS;
    bool is_open =
        fit_of(c, 0) == SPW_FITS && !spw_target_obstacle(route->links[0].target, world.now_ms);
    for (int i = 0; i < SPW_MAX_REJECTIONS; i++) {
        const spw_rejection *rejection = &route->links[0].target->rejections[i];
        is_open &= rejection->fingerprint != c->body || world.now_ms >= rejection->until_ms;
    }
    spw_request request = {(uint64_t)(c - world.clients), .fingerprint = body_of, .fit = fit_of,
                           .context = c};
    c->arrived_ms = world.now_ms;
    c->attempts = c->last_resorts = 0;
    c->settled_count = c->activation_count;
    PROMISE(spw_walk_begin(&c->walk, route, &request, world.now_ms) == 0);
    spw_move move = choose(c);
    /* A caller that is tripped has one attempt, and makes it where it is likeliest to work. */
    const spw_guard_config *guard = &world.policy.guard;
    bool is_tripped =
        c->activation_count >= guard->limit &&
        world.now_ms - c->activations_ms[c->activation_count - guard->limit] < guard->window_ms;
    if (is_open) PROMISE(is_tripped || (move.kind == SPW_MOVE_SEND && move.link == 0));
}

static void rest(struct client *c) {
    c->phase = IDLE;
    c->next_ms = world.now_ms + (c->replays ? 0 : dice(20000));
}

/* The attempt shows that its target is unfit, which costs the request nothing. */
static void decline(struct client *c) {
    spw_walk_decline(&c->walk);
    c->fits[target_at(c, c->sent.link)] = SPW_UNFIT;
    c->attempts--;
    seen.declines++;
    choose(c);
}

/* What the provider said, whatever core makes of it. */
static void record_stated_wait(struct client *c, struct provider *p, spw_fault fault) {
    if (!p->states_ms || (fault != SPW_FAULT_KEY && fault != SPW_FAULT_TARGET)) return;
    int64_t until_ms = world.now_ms + ms_min(p->states_ms, world.policy.max_stated_ms);
    for (int key = 0; key < KEYS; key++)
        if (key == c->sent.key || fault == SPW_FAULT_TARGET)
            p->held_until_ms[key] = ms_max(p->held_until_ms[key], until_ms);
    seen.holds++;
}

static void hear_result(struct client *c) {
    int target = target_at(c, c->sent.link);
    struct provider *p = &world.providers[target];
    change_weather(p);
    spw_reason reason = p->gives[c->sent.key];
    if (reason == SPW_REASON_OK || p->fails_mid_stream) spw_walk_content(&c->walk);
    spw_change change = spw_walk_report(&c->walk, reason, p->states_ms, world.now_ms);
    PROMISE(change.benched_ms <= (p->states_ms ? world.policy.max_stated_ms : 3600000));
    record_stated_wait(c, p, spw_reason_fault(reason));
    if (spw_reason_fault(reason) == SPW_FAULT_REQUEST) {
        PROMISE(change.benched_ms == 0);
        p->rejected_body = c->body;
        p->rejected_until_ms = world.now_ms + world.policy.guard.window_ms;
    }
    if (reason != SPW_REASON_OK) {
        choose(c);
        return;
    }
    c->activation_count = c->settled_count;
    c->body = ++world.bodies;
    seen.successes++;
    rest(c);
    c->next_ms += dice(5000);
}

static void step(struct client *c) {
    PROMISE(c->phase == IDLE || world.now_ms - c->arrived_ms < 600000);
    if ((c->phase == CHOOSING || c->phase == ATTEMPTING) && c->impatient && dice(3) == 0) {
        spw_walk_cancel(&c->walk, world.now_ms);
        seen.hang_ups++;
        rest(c);
    } else if (c->phase == IDLE) {
        arrive(c);
    } else if (c->phase == CHOOSING) {
        choose(c);
    } else if (c->phase == ATTEMPTING && world.has_misfits && dice(20) == 0) {
        decline(c);
    } else if (c->phase == ATTEMPTING) {
        hear_result(c);
    } else {
        rest(c);
    }
}

/* `key` is -1 for the target's own health. */
static void check_probes(int target, int key) {
    const spw_health *health =
        key < 0 ? &world.targets[target].health : &world.targets[target].keys[key];
    int probes = 0;
    for (const struct client *c = world.clients; c < world.clients + CLIENTS; c++) {
        spw_ticket ticket = key < 0 ? c->walk.target_ticket : c->walk.key_ticket;
        probes += c->phase == ATTEMPTING && target_at(c, c->sent.link) == target &&
                  (key < 0 || key == c->sent.key) && ticket.probe &&
                  ticket.generation == health->generation;
    }
    PROMISE(probes == health->probing);
}

static void run_world(uint64_t seed) {
    build_world(seed);
    for (int event = 0; event < EVENTS; event++) {
        struct client *next = &world.clients[dice(CLIENTS)];
        for (struct client *c = world.clients; c < world.clients + CLIENTS; c++)
            if (c->next_ms < next->next_ms) next = c;
        world.now_ms = next->next_ms;
        step(next);
        for (int target = 0; target < TARGETS; target++)
            for (int key = -1; key < KEYS; key++) check_probes(target, key);
    }
}

TEST(the_promises_hold_after_every_event) {
    const char *chosen = getenv("SEED");
    if (chosen) {
        run_world(strtoull(chosen, NULL, 10));
        return;
    }
    for (uint64_t seed = 1; seed <= SEEDS; seed++) run_world(seed);
    const long counts[] = {seen.successes, seen.trips,        seen.waits, seen.hang_ups,
                           seen.probes,    seen.last_resorts, seen.paced, seen.holds,
                           seen.pauses,    seen.declines,     seen.unfit};
    for (size_t i = 0; i < COUNT_OF(counts); i++) assert_true(counts[i] > SEEDS);
}

/* One client replays against 402, 429 and 400, with varying latency. */
TEST(a_storm_stays_within_its_bounds) {
    static const spw_reason storm[] = {SPW_REASON_BILLING, SPW_REASON_RATE_LIMIT,
                                       SPW_REASON_BAD_REQUEST};
    for (uint64_t seed = 1; seed <= SEEDS / 10; seed++) {
        build_world(seed);
        spw_policy_defaults(&world.policy);
        world.routes[0].link_count = 3;
        for (int i = 0; i < 3; i++) {
            spw_target_init(&world.targets[i], 1);
            world.links[0][i].target = &world.targets[i];
            world.providers[i] = (struct provider){.gives = {storm[i]}, .changes_ms = INT64_MAX};
        }
        struct client *c = world.clients;
        bool body_changes = seed % 2;
        c->route = c->impatient = world.has_misfits = false;
        c->replays = true;
        int64_t attempts_ms[EVENTS];
        int count = 0, most = body_changes ? 36 : 8;
        for (int event = 0; event < EVENTS; event++) {
            world.now_ms = c->next_ms;
            if (c->phase == IDLE && body_changes) c->body = ++world.bodies;
            step(c);
            if (c->phase != ATTEMPTING) continue;
            c->next_ms = world.now_ms + dice(20);
            if (count >= most) PROMISE(world.now_ms - attempts_ms[count - most] >= 60000);
            attempts_ms[count++] = world.now_ms;
        }
        PROMISE(count > most);
    }
}

RUN(CASE(the_promises_hold_after_every_event), CASE(a_storm_stays_within_its_bounds))
