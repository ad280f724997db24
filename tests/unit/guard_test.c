#include "unit/check.h"

#define EXPECT(guard, at_ms, expected, expected_wait_ms)                                           \
    do {                                                                                           \
        spw_verdict verdict = spw_guard_try(guard, at_ms);                                         \
        assert_int_equal(verdict.kind, SPW_##expected);                                            \
        assert_int_equal(verdict.wait_ms, expected_wait_ms);                                       \
    } while (0)

static spw_guard usual_guard(void) {
    spw_guard guard;
    assert_int_equal(spw_guard_init(&guard, NULL), 0);
    return guard;
}

static spw_guard full_guard(void) {
    spw_guard guard = usual_guard();
    for (int64_t at_ms = 0; at_ms <= 8000; at_ms += 2000) EXPECT(&guard, at_ms, GO, 0);
    return guard;
}

TEST(the_first_is_free_and_the_second_waits_out_the_throttle) {
    spw_guard guard = usual_guard();
    EXPECT(&guard, 0, GO, 0);
    EXPECT(&guard, 500, WAIT, 1500);
    EXPECT(&guard, 1999, WAIT, 1);
    EXPECT(&guard, 2000, GO, 0);
    EXPECT(&guard, 2000, WAIT, 2000);
}

TEST(five_go_and_the_sixth_trips_before_it_would_wait) {
    spw_guard guard = full_guard();
    EXPECT(&guard, 8001, TRIPPED, 51999);
    EXPECT(&guard, 10000, TRIPPED, 50000);
}

TEST(refusals_are_not_recorded_and_it_lets_go_at_exactly_the_window) {
    spw_guard guard = full_guard();
    for (int64_t at_ms = 10000; at_ms < 60000; at_ms++)
        EXPECT(&guard, at_ms, TRIPPED, 60000 - at_ms);
    EXPECT(&guard, 60000, GO, 0);
    EXPECT(&guard, 60001, TRIPPED, 1999);
}

TEST(guards_and_their_copies_are_independent) {
    spw_guard tripped = full_guard(), other = usual_guard();
    EXPECT(&other, 9000, GO, 0);
    spw_guard copy = other;
    EXPECT(&copy, 11000, GO, 0);
    EXPECT(&other, 11000, GO, 0);
    EXPECT(&tripped, 11000, TRIPPED, 49000);
}

TEST(tuned_thresholds_hold) {
    spw_guard guard;
    assert_int_equal(spw_guard_init(&guard, &(spw_guard_config){100, 1000, 2}), 0);
    EXPECT(&guard, 0, GO, 0);
    EXPECT(&guard, 99, WAIT, 1);
    EXPECT(&guard, 100, GO, 0);
    EXPECT(&guard, 999, TRIPPED, 1);
    EXPECT(&guard, 1000, GO, 0);

    assert_int_equal(spw_guard_init(&guard, &(spw_guard_config){0, 1000, 64}), 0);
    for (int i = 0; i < 64; i++) EXPECT(&guard, 7, GO, 0);
    EXPECT(&guard, 7, TRIPPED, 1000);
}

TEST(an_invalid_config_is_refused_and_changes_nothing) {
    const spw_guard_config invalid[] = {{-1, 1, 1}, {0, 0, 1}, {0, 1, 0}, {0, 1, 65}};
    spw_guard guard = full_guard();
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_int_not_equal(spw_guard_init(&guard, &invalid[i]), 0);
    EXPECT(&guard, 10000, TRIPPED, 50000);
}

TEST(waits_and_trips_have_messages_with_their_figures) {
    char text[SPW_GUARD_MESSAGE_SIZE];
    spw_guard guard = usual_guard();
    assert_int_equal(spw_guard_message(&guard, spw_guard_try(&guard, 0), text, sizeof text), 0);
    spw_guard_message(&guard, spw_guard_try(&guard, 500), text, sizeof text);
    assert_string_equal(text, "waiting 1.5 s before the next fallback (at least 2 s apart)");
    guard = full_guard();
    spw_guard_message(&guard, spw_guard_try(&guard, 10000), text, sizeof text);
    assert_string_equal(text, "breaker tripped: 5 fallbacks within 60 s; no more for 50 s");
}

TEST(any_clock_will_do) {
    spw_guard guard = usual_guard();
    EXPECT(&guard, INT64_MIN, GO, 0);
    EXPECT(&guard, -5000, GO, 0);
    EXPECT(&guard, -9000, WAIT, 2000);
    EXPECT(&guard, INT64_MAX, GO, 0);
    EXPECT(&guard, INT64_MAX, WAIT, 2000);
}

#define STEPS 400

static spw_verdict naive_try(const spw_guard_config *config, int64_t *times, int *count,
                             int64_t now_ms) {
    int first = 0;
    while (first < *count && now_ms - times[first] >= config->window_ms) first++;
    if (*count - first >= config->limit)
        return (spw_verdict){SPW_TRIPPED, times[first] + config->window_ms - now_ms};
    if (first < *count && now_ms - times[*count - 1] < config->throttle_ms)
        return (spw_verdict){SPW_WAIT, times[*count - 1] + config->throttle_ms - now_ms};
    times[(*count)++] = now_ms;
    return (spw_verdict){SPW_GO, 0};
}

TEST(it_agrees_with_a_naive_list_of_timestamps) {
    int seen[3] = {0};
    for (uint64_t first_seed = 0; first_seed < 2000; first_seed++) {
        uint64_t seed = first_seed;
        spw_guard_config config = {.throttle_ms = roll(&seed, 30)};
        config.window_ms = 30 + roll(&seed, 900);
        config.limit = 1 + roll(&seed, SPW_GUARD_MAX_LIMIT);
        spw_guard guard;
        assert_int_equal(spw_guard_init(&guard, &config), 0);
        int64_t times[STEPS], now_ms = roll(&seed, 2000) - 1000;
        for (int step = 0, count = 0; step < STEPS; step++) {
            now_ms += roll(&seed, 50) ? roll(&seed, 20) : roll(&seed, 1000);
            spw_verdict got = spw_guard_try(&guard, now_ms);
            spw_verdict wanted = naive_try(&config, times, &count, now_ms);
            if (got.kind != wanted.kind || got.wait_ms != wanted.wait_ms)
                fail_msg("seed %d, step %d", (int)first_seed, step);
            seen[got.kind]++;
        }
    }
    assert_true(seen[SPW_GO] > 1000 && seen[SPW_WAIT] > 1000 && seen[SPW_TRIPPED] > 1000);
}

RUN(CASE(the_first_is_free_and_the_second_waits_out_the_throttle),
    CASE(five_go_and_the_sixth_trips_before_it_would_wait),
    CASE(refusals_are_not_recorded_and_it_lets_go_at_exactly_the_window),
    CASE(guards_and_their_copies_are_independent), CASE(tuned_thresholds_hold),
    CASE(an_invalid_config_is_refused_and_changes_nothing),
    CASE(waits_and_trips_have_messages_with_their_figures), CASE(any_clock_will_do),
    CASE(it_agrees_with_a_naive_list_of_timestamps))
