/* The four promises of docs/policy.md, with agents that retry, hang up and share keys.
 * SEED=N prints what happens in the runs of that seed. */
#include "sim/world.h"

#define SEEDS 4000

static struct agent ordinary(void) {
    const struct habit habits[] = {SDK, OPENCODE, CLAUDE_CODE, CODEX};
    return (struct agent){.client = (uint64_t)dice(2),
                          .habit = habits[dice(4)],
                          .gives_up_ms = dice(2) ? 0 : 12000 + dice(50000),
                          .pause_ms = 500 + dice(5000),
                          .next_ms = dice(5000)};
}

static void add_neighbour(void) {
    struct agent *a = add_agent(ordinary());
    a->storms = true;
    a->is_slow = dice(3) == 0;
    a->is_poison = !a->is_slow;
    a->changes_body = dice(2) && !a->is_slow;
    a->renames = dice(2) && !a->is_slow;
    a->gives_up_ms = a->is_slow ? 11000 : dice(2) * 50;
}

static void run_mixed_world(uint64_t seed) {
    begin_world(seed);
    /* Each silent target costs an agent one of its retries, so there is at most one. */
    bool has_silent = false;
    for (int count = 1 + dice(dice(2) ? 3 : TARGETS); count; count--) {
        enum trouble trouble = (enum trouble)dice(TROUBLES);
        if (trouble == SILENT && has_silent) trouble = BLIP;
        has_silent |= trouble == SILENT;
        struct provider *p = add_target(trouble, FOR_EVER, dice(3) ? 1 : 2 + dice(3));
        p->from_ms = dice(20000);
        if (trouble != NO_CREDIT && trouble != REJECTS && dice(4))
            p->until_ms = p->from_ms + dice(40000);
    }
    for (int count = 1 + dice(4); count; count--) add_agent(ordinary());
    if (dice(2)) add_neighbour();
    run_until(200000);
}

TEST(calm_no_turn_lost_no_harm_and_no_bystanders) {
    long served = 0, lost = 0, timeouts = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        run_mixed_world(seed);
        served += world.agents[0].served;
        lost += world.agents[0].lost;
        timeouts += world.agents[0].timeouts;
    }
    print_message("%ld turns served to the first agents; %d lost to the breaker in all\n", served,
                  world.lost_to_calm);
    assert_in_range(world.lost_to_calm, 0, SEEDS / 1000);
    assert_true(served > 10 * SEEDS && lost > SEEDS / 10 && timeouts > SEEDS / 100);
}

TEST(after_an_outage_service_is_back_within_as_long_again_or_4_s) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        begin_world(seed);
        int64_t outage_ms = 100 + dice(dice(2) ? 6000 : 60000);
        for (int count = 1 + dice(TARGETS); count; count--) add_target(BLIP, outage_ms, 1);
        if (dice(4) == 0) world.wait_out_ms = 600000;
        for (int count = 1 + dice(5); count; count--)
            add_agent((struct agent){
                .habit = CLAUDE_CODE, .pause_ms = FOR_EVER / 2, .next_ms = dice(100)});
        run_until(200000);
        for (int i = 0; i < world.agent_count; i++) {
            const struct agent *a = &world.agents[i];
            world.now_ms = a->first_served_ms - outage_ms;
            PROMISE(a->served && a->first_served_ms - outage_ms <= ms_max(outage_ms, 4000));
            PROMISE(!world.wait_out_ms || a->arrived_ms < 100);
        }
    }
}

TEST(a_silent_primary_costs_one_client_timeout) {
    begin_world(1);
    add_target(SILENT, 600000, 1);
    add_target(WELL, 0, 1);
    struct agent *a =
        add_agent((struct agent){.habit = SDK, .gives_up_ms = 12000, .pause_ms = 3000});
    run_until(700000);
    assert_int_equal(a->timeouts, 1);
    assert_int_equal(a->sent.link, 0);
}

struct storm {
    const char *name;
    enum trouble troubles[3];
    int keys, clients;
    struct agent agent;
    int most_in_10_s, most_in_a_minute;
};

static int most_attempts_within(int64_t span_ms) {
    int most = 0;
    for (int first = 0, last = 0; last < world.attempt_count; last++) {
        while (world.attempts_ms[last] - world.attempts_ms[first] >= span_ms) first++;
        if (last - first + 1 > most) most = last - first + 1;
    }
    return most;
}

#define USUAL                                                                                      \
    { NO_CREDIT, LIMITED, REJECTS }

/* docs/policy.md has these figures. */
TEST(a_storm_of_each_shape_stays_within_its_bounds) {
    static const struct storm storms[] = {
        {"402, 429, 400", USUAL, 1, 1, {.storms = true}, 6, 7},
        {"a changing body", USUAL, 1, 1, {.storms = true, .changes_body = true}, 10, 35},
        {"hanging up",
         USUAL,
         1,
         1,
         {.storms = true, .changes_body = true, .gives_up_ms = 50},
         14,
         72},
        {"renaming",
         {REJECTS, REJECTS, REJECTS},
         1,
         1,
         {.storms = true, .changes_body = true, .renames = true, .gives_up_ms = 50},
         14,
         72},
        {"renaming, patient",
         {REJECTS, REJECTS, REJECTS},
         1,
         1,
         {.storms = true, .changes_body = true, .renames = true},
         18,
         93},
        {"three 503s", {BLIP, BLIP, BLIP}, 1, 1, {.storms = true}, 14, 36},
        {"abandoning", {SILENT}, 1, 1, {.storms = true, .gives_up_ms = 20}, 14, 36},
        {"32 keys, short waits", {STATED}, 32, 1, {.storms = true}, 40, 72},
        {"32 keys, 50 at once", {LIMITED}, 32, 50, {.sends_once = true}, 150, 150},
        {"broken streams", {BREAKS}, 1, 50, {.storms = true}, 80, 110},
    };
    for (const struct storm *storm = storms; storm < storms + COUNT_OF(storms); storm++) {
        int in_10_s = 0, in_a_minute = 0;
        for (uint64_t seed = 1; seed <= 200 / (uint64_t)storm->clients + 10; seed++) {
            begin_world(seed);
            for (size_t i = 0; i < 3 && storm->troubles[i]; i++)
                add_target(storm->troubles[i], FOR_EVER, storm->keys)->states_ms = 1000;
            for (int i = 0; i < storm->clients; i++) add_agent(storm->agent)->client = (uint64_t)i;
            run_until(300000);
            in_10_s = (int)ms_max(in_10_s, most_attempts_within(10000));
            in_a_minute = (int)ms_max(in_a_minute, most_attempts_within(60000));
        }
        print_message("%s: %d in 10 s, %d in a minute\n", storm->name, in_10_s, in_a_minute);
        assert_in_range(in_10_s, 3, storm->most_in_10_s);
        assert_in_range(in_a_minute, 3, storm->most_in_a_minute);
    }
}

RUN(CASE(calm_no_turn_lost_no_harm_and_no_bystanders),
    CASE(after_an_outage_service_is_back_within_as_long_again_or_4_s),
    CASE(a_silent_primary_costs_one_client_timeout),
    CASE(a_storm_of_each_shape_stays_within_its_bounds))
