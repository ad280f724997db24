/* Agents and providers on a fake clock, with core's turns between them. The world keeps records of
 * its own, and never asks core whether core did right. */
#ifndef SPILLWAY_TESTS_WORLD_H
#define SPILLWAY_TESTS_WORLD_H

#include "core/millis.h"
#include "unit/check.h"

#define TARGETS 7
#define AGENTS 50
#define MOST_ATTEMPTS 16384
#define FOR_EVER (INT64_MAX / 4)
#define FIRST_TOKEN_MS 120000
#define PATIENCE_MS 10000

enum trouble { WELL, BLIP, STATED, LIMITED, NO_CREDIT, SILENT, BREAKS, REJECTS, TROUBLES };

struct provider {
    enum trouble trouble;
    int64_t from_ms, until_ms;
    int64_t
        states_ms; /* for STATED: what is left, up to this; Retry-After can say no more than 60 s */
    int keys;
    int64_t held_until_ms[SPW_MAX_KEYS], failed_ms[SPW_MAX_KEYS]; /* the world's own records */
};

/* How an agent retries. All obey Retry-After and x-should-retry. */
struct habit {
    int retries;
    int64_t first_ms, most_ms;
};
static const struct habit SDK = {2, 500, 8000}, OPENCODE = {5, 2000, 30000},
                          CLAUDE_CODE = {10, 500, 32000}, CODEX = {29, 200, 800};

enum phase { IDLE, CHOOSING, ATTEMPTING, STREAMING, HELD, GONE };

struct reply {
    spw_reason reason;
    int64_t stated_ms, took_ms;
    bool has_content;
};

struct agent {
    uint64_t client, session, body;
    struct habit habit;
    int64_t gives_up_ms; /* it hangs up after this long with no content; 0 for never */
    int64_t pause_ms;    /* between its turns */
    bool storms;         /* it resends at once, whatever it is told */
    bool renames, changes_body, sends_once;
    bool is_poison; /* every target rejects its requests */
    bool is_slow;   /* every target takes longer over its requests than it waits */

    enum phase phase;
    int64_t next_ms, arrived_ms, turn_ms, sent_ms, told_ms;
    int tries, attempts;
    bool told_not_to_retry;
    void *storage;
    spw_turn *turn;
    spw_move sent;
    struct reply reply;
    int64_t activations_ms[SPW_GUARD_MAX_LIMIT + SPW_MAX_TARGETS]; /* the latest, oldest first */
    int activation_count, charged_count;
    int served, lost, timeouts;
    int64_t first_served_ms;
};

static struct {
    uint64_t seed, dice, names;
    int64_t now_ms, wait_out_ms;
    bool is_traced;
    spw_policy policy;
    spw_target targets[TARGETS];
    spw_link links[TARGETS];
    spw_route route;
    spw_memory *memory;
    struct provider providers[TARGETS];
    struct agent agents[AGENTS];
    int agent_count;
    int64_t attempts_ms[MOST_ATTEMPTS];
    int attempt_count, lost_to_calm;
} world;

#define PROMISE(holds)                                                                             \
    do {                                                                                           \
        if (!(holds))                                                                              \
            fail_msg("SEED=%llu at %lld ms: %s", (unsigned long long)world.seed,                   \
                     (long long)world.now_ms, #holds);                                             \
    } while (0)

#define TRACE(a, format, ...)                                                                      \
    do {                                                                                           \
        if (world.is_traced && !((a)->storms && (a)->attempts == 0))                               \
            print_message("%lld: agent %d " format "\n", (long long)world.now_ms,                  \
                          (int)((a)-world.agents), __VA_ARGS__);                                   \
    } while (0)

static int dice(int below) { return roll(&world.dice, below); }

static void begin_world(uint64_t seed) {
    static void *memory;
    if (!memory) memory = malloc(spw_memory_size());
    const char *traced = getenv("SEED");
    world.is_traced = traced && strtoull(traced, NULL, 10) == seed;
    world.seed = world.dice = seed;
    world.now_ms = world.wait_out_ms = world.agent_count = world.attempt_count = 0;
    world.memory = spw_memory_init(memory);
    spw_policy_defaults(&world.policy);
    world.route = (spw_route){&world.policy, world.links, 0, NULL};
}

static struct provider *add_target(enum trouble trouble, int64_t until_ms, int keys) {
    int place = world.route.link_count++;
    struct provider *p = &world.providers[place];
    *p = (struct provider){trouble, .until_ms = until_ms, .states_ms = 60000, .keys = keys};
    for (int key = 0; key < keys; key++) p->failed_ms[key] = -FOR_EVER;
    spw_target_init(&world.targets[place], keys);
    world.links[place] = (spw_link){&world.targets[place], 0};
    return p;
}

static struct agent *add_agent(struct agent like) {
    static void *storage[AGENTS];
    int place = world.agent_count++;
    if (!storage[place]) storage[place] = malloc(spw_turn_size());
    like.storage = storage[place];
    like.session = ++world.names;
    like.body = ++world.names;
    world.agents[place] = like;
    return &world.agents[place];
}

static bool is_well_between(const struct provider *p, int64_t from_ms, int64_t until_ms) {
    return p->trouble == WELL || until_ms < p->from_ms || from_ms >= p->until_ms;
}

static struct reply reply_of(const struct provider *p, const struct agent *a, int64_t at_ms) {
    const struct reply silence = {SPW_REASON_TIMEOUT, .took_ms = FIRST_TOKEN_MS};
    switch (is_well_between(p, at_ms, at_ms) ? WELL : p->trouble) {
    case BLIP: return (struct reply){.reason = SPW_REASON_OVERLOADED};
    case STATED:
        return (struct reply){SPW_REASON_RATE_LIMIT,
                              .stated_ms = ms_min(p->states_ms, p->until_ms - at_ms)};
    case LIMITED: return (struct reply){.reason = SPW_REASON_RATE_LIMIT};
    case NO_CREDIT: return (struct reply){.reason = SPW_REASON_BILLING};
    case SILENT: return silence;
    case BREAKS: return (struct reply){SPW_REASON_NETWORK, .has_content = true};
    case REJECTS: return (struct reply){.reason = SPW_REASON_BAD_REQUEST};
    default: break;
    }
    if (a->is_poison) return (struct reply){.reason = SPW_REASON_BAD_REQUEST};
    return a->is_slow ? silence : (struct reply){SPW_REASON_OK, .has_content = true};
}

static int64_t backoff_ms(const struct agent *a, int tries) {
    return ms_min(a->habit.first_ms << ms_min(tries, 20), a->habit.most_ms);
}

/* Whether the agent would finish a turn that starts then with the first target and no gateway. */
static bool finishes_alone(const struct agent *a, int64_t at_ms) {
    for (int tries = 0; tries <= a->habit.retries; tries++) {
        struct reply reply = reply_of(&world.providers[0], a, at_ms);
        if (reply.reason == SPW_REASON_OK) return true;
        if (reply.reason == SPW_REASON_BILLING || reply.reason == SPW_REASON_BAD_REQUEST) break;
        at_ms += a->gives_up_ms ? ms_min(reply.took_ms, a->gives_up_ms) : reply.took_ms;
        at_ms += reply.stated_ms ? reply.stated_ms : backoff_ms(a, tries);
    }
    return false;
}

static void next_turn(struct agent *a) {
    a->tries = 0;
    a->body = ++world.names;
    a->phase = a->sends_once ? GONE : IDLE;
    a->next_ms = world.now_ms + a->pause_ms;
}

static void lose_turn(struct agent *a) {
    bool any_would_answer = false, any_costs_a_try = false;
    for (const struct provider *p = world.providers; p < world.providers + world.route.link_count;
         p++) {
        any_would_answer |= is_well_between(p, a->turn_ms, world.now_ms);
        any_costs_a_try |= p->trouble == SILENT || p->trouble == BREAKS;
    }
    /* A target that hangs or breaks off takes one of an SDK's two retries each time. */
    bool is_covered = !a->is_poison && !a->is_slow && !a->sends_once &&
                      (a->habit.retries > SDK.retries || !any_costs_a_try);
    /* Calm comes first: the breaker may refuse a last try while every target is benched. */
    int count = a->activation_count, limit = world.policy.guard.limit;
    if (!a->attempts && count >= limit &&
        a->arrived_ms - a->activations_ms[count - limit] < world.policy.guard.window_ms) {
        world.lost_to_calm += is_covered && (any_would_answer || finishes_alone(a, a->turn_ms));
        is_covered = false;
    }
    PROMISE(!(is_covered && any_would_answer)); /* no turn lost */
    /* No harm. A neighbour's pacing may have cost it a throttle. */
    PROMISE(!(is_covered && finishes_alone(a, a->turn_ms) &&
              finishes_alone(a, a->turn_ms + world.policy.guard.throttle_ms)));
    a->lost++;
    next_turn(a);
}

static void retry(struct agent *a, int64_t told_ms) {
    a->phase = IDLE;
    if (a->renames) a->activation_count = a->charged_count = 0;
    if (a->renames) a->session = ++world.names;
    if (a->changes_body) a->body = ++world.names;
    if (a->storms)
        a->next_ms = world.now_ms + 1;
    else if (a->told_not_to_retry || a->tries > a->habit.retries)
        lose_turn(a);
    else
        a->next_ms = world.now_ms + (told_ms ? told_ms : backoff_ms(a, a->tries - 1));
}

/* Calm: a caller's activations are a throttle apart, and none follows the limit in a window. */
static void check_activation(struct agent *a) {
    const spw_guard_config *guard = &world.policy.guard;
    int count = a->activation_count;
    if (count) PROMISE(world.now_ms - a->activations_ms[count - 1] >= guard->throttle_ms);
    if (count >= guard->limit)
        PROMISE(world.now_ms - a->activations_ms[count - guard->limit] >= guard->window_ms);
    a->activations_ms[a->activation_count++] = world.now_ms;
}

static void charge(struct agent *a) {
    int excess = a->activation_count - world.policy.guard.limit;
    if (excess > 0) {
        a->activation_count -= excess;
        memmove(a->activations_ms, a->activations_ms + excess,
                (size_t)a->activation_count * sizeof(int64_t));
    }
    a->charged_count = a->activation_count;
}

static void send(struct agent *a, spw_move move) {
    const struct provider *p = &world.providers[move.link];
    bool is_spare_key =
        move.link == a->sent.link && move.key != a->sent.key && move.cause == SPW_NEXT_KEY;
    if (a->attempts && is_spare_key)
        PROMISE(world.now_ms - p->failed_ms[move.key] >= world.policy.guard.window_ms);
    if ((a->attempts && !is_spare_key) || move.cause == SPW_LAST_RESORT) check_activation(a);
    PROMISE(world.now_ms >= p->held_until_ms[move.key] && world.attempt_count < MOST_ATTEMPTS);
    world.attempts_ms[world.attempt_count++] = a->sent_ms = world.now_ms;
    a->attempts++;
    a->sent = move;
    a->reply = reply_of(p, a, world.now_ms);
    TRACE(a, "sends to %d with key %d, and will get %s", move.link, move.key,
          spw_reason_name(a->reply.reason));
    a->phase = ATTEMPTING;
    int64_t limit_ms = spw_turn_get(a->turn, SPW_SILENCE_LIMIT_MS);
    a->next_ms = world.now_ms + (limit_ms ? ms_min(limit_ms, a->reply.took_ms) : a->reply.took_ms) +
                 dice(10);
}

static void fail_request(struct agent *a, int64_t retry_ms) {
    charge(a);
    TRACE(a, "fails on try %d of %d, and is told %lld ms", a->tries, a->habit.retries + 1,
          (long long)retry_ms);
    a->told_ms = retry_ms ? world.now_ms + retry_ms : 0;
    a->phase = HELD;
    a->next_ms = world.now_ms + spw_turn_fail(a->turn, world.now_ms);
}

static void choose(struct agent *a) {
    spw_move move = spw_turn_next(a->turn, world.now_ms);
    if (move.kind == SPW_MOVE_SEND) {
        send(a, move);
    } else if (move.kind == SPW_MOVE_WAIT) {
        PROMISE(move.wait_ms > 0);
        if (move.cause == SPW_WAITING_OUT) {
            charge(a);
            a->attempts = 0;
        }
        a->phase = CHOOSING;
        a->next_ms = world.now_ms + move.wait_ms;
    } else {
        /* No bystanders: with its first target well, an ordinary request meets no error. */
        PROMISE(world.providers[0].trouble != WELL || a->is_poison || a->is_slow);
        a->told_not_to_retry = spw_turn_get(a->turn, SPW_RETRY_IS_USELESS);
        fail_request(a, ms_max(ms_min(move.wait_ms, FOR_EVER), 1));
    }
}

static uint64_t body_of(void *agent) { return ((struct agent *)agent)->body; }

static void arrive(struct agent *a) {
    spw_request request = {a->client, a->session, .fingerprint = body_of, .context = a};
    a->turn = spw_turn_begin(a->storage, &world.route, &request, world.memory, world.now_ms);
    spw_turn_set(a->turn, SPW_PATIENCE_MS, PATIENCE_MS);
    spw_turn_set(a->turn, SPW_WAIT_OUT_MS, world.wait_out_ms);
    a->arrived_ms = world.now_ms;
    if (a->tries++ == 0) a->turn_ms = world.now_ms;
    a->attempts = 0;
    a->told_not_to_retry = false;
    choose(a);
}

static void hear_result(struct agent *a) {
    struct provider *p = &world.providers[a->sent.link];
    struct reply reply = a->reply;
    spw_change change = spw_turn_report(a->turn, reply.reason, reply.stated_ms, world.now_ms);
    PROMISE(p->trouble != WELL || !change.benched_ms); /* no bystanders */
    if (spw_reason_fault(reply.reason) == SPW_FAULT_KEY) p->failed_ms[a->sent.key] = world.now_ms;
    if (reply.stated_ms) {
        int64_t *held = &p->held_until_ms[a->sent.key];
        *held = ms_max(*held, world.now_ms + ms_min(reply.stated_ms, world.policy.max_stated_ms));
    }
    if (reply.reason == SPW_REASON_OK) {
        a->activation_count = a->charged_count;
        if (a->served++ == 0) a->first_served_ms = world.now_ms;
        next_turn(a);
    } else if (reply.has_content) {
        fail_request(a, 0);
    } else {
        choose(a);
    }
}

static void hang_up(struct agent *a) {
    spw_change change;
    if (spw_turn_hang_up(a->turn, &change, world.now_ms))
        PROMISE(world.providers[a->sent.link].trouble != WELL || !change.benched_ms);
    charge(a);
    TRACE(a, "hangs up on try %d", a->tries);
    a->timeouts++;
    retry(a, 0);
}

static int64_t gives_up_at_ms(const struct agent *a) {
    bool is_waiting = a->phase == CHOOSING || a->phase == ATTEMPTING || a->phase == HELD;
    return is_waiting && a->gives_up_ms ? a->arrived_ms + a->gives_up_ms : FOR_EVER;
}

static int64_t due_ms(const struct agent *a) {
    return a->phase == GONE ? FOR_EVER : ms_min(a->next_ms, gives_up_at_ms(a));
}

static int64_t retry_after_ms(const struct agent *a) {
    if (!a->told_ms) return 0;
    return 1000 * ms_retry_after_seconds(ms_until(a->told_ms, world.now_ms));
}

static void step(struct agent *a) {
    if (gives_up_at_ms(a) < a->next_ms) {
        hang_up(a);
    } else if (a->phase == IDLE) {
        arrive(a);
    } else if (a->phase == CHOOSING) {
        choose(a);
    } else if (a->phase == ATTEMPTING && a->reply.has_content) {
        spw_turn_content(a->turn, world.now_ms);
        world.providers[a->sent.link].failed_ms[a->sent.key] = -FOR_EVER;
        a->phase = STREAMING;
        a->next_ms = world.now_ms + dice(10);
    } else if (a->phase == HELD) {
        retry(a, retry_after_ms(a));
    } else {
        hear_result(a);
    }
}

static void run_until(int64_t end_ms) {
    for (;;) {
        struct agent *next = &world.agents[0];
        for (struct agent *a = next; a < world.agents + world.agent_count; a++)
            if (due_ms(a) < due_ms(next)) next = a;
        if (due_ms(next) >= end_ms) return;
        world.now_ms = due_ms(next);
        step(next);
    }
}

#endif
