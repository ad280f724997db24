#include "unit/stage.h"

static int64_t bench_end_ms(void) {
    const spw_health *obstacle = spw_target_obstacle(&stage.targets[0], stage.now_ms);
    return obstacle ? obstacle->until_ms : 0;
}

static void bench_first_target(void) {
    set_stage("ab");
    GIVES('a', RATE_LIMIT);
    EXPECT("0 a=rate_limit, 0 b=ok");
}

TEST(only_a_failed_probe_doubles_a_bench_up_to_its_cap) {
    const int64_t lengths_s[] = {30, 60, 120, 240, 480, 900, 900};
    bench_first_target();
    for (size_t i = 0; i < COUNT_OF(lengths_s); i++) {
        int64_t end_ms = bench_end_ms();
        assert_int_equal(end_ms - stage.now_ms, lengths_s[i] * 1000);
        stage.now_ms = end_ms - 1;
        assert_null(strstr(request(), "a="));
        stage.now_ms = end_ms;
        assert_non_null(strstr(request(), "a="));
    }
}

TEST(faults_of_the_target_bench_after_three_in_a_row) {
    set_stage("ab");
    for (int i = 0; i < 6; i++) {
        gives('a', i == 2 ? SPW_REASON_OK : SPW_REASON_SERVER_ERROR);
        EXPECT(i == 2 ? "0 a=ok" : "0 a=server_error, 0 b=ok");
    }
    assert_int_equal(bench_end_ms(), 2000);
}

TEST(a_stated_wait_is_the_bench_and_is_capped) {
    set_stage("ab");
    GIVES('a', OVERLOADED);
    stage.states_ms[0] = 7000;
    request();
    assert_int_equal(bench_end_ms(), 7000);
    stage.states_ms[0] = INT64_MAX;
    EXPECT_AT(7000, "7000 a=overloaded, 7000 b=ok");
    assert_int_equal(bench_end_ms(), 907000);
}

TEST(an_early_try_does_not_extend_a_bench) {
    set_stage("a");
    GIVES('a', RATE_LIMIT);
    EXPECT("0 a=rate_limit, 2000 a=rate_limit, 2000 exhausted");
    assert_int_equal(bench_end_ms(), 30000);
}

TEST(one_probe_at_a_time_until_its_first_content) {
    spw_walk probe, other;
    bench_first_target();
    stage.now_ms = 30000;
    assert_int_equal(launch(&probe), 0);
    assert_int_equal(launch(&other), 1);
    assert_true(spw_walk_content(&probe).recovered);
    assert_int_equal(launch(&other), 0);
}

TEST(a_probe_that_is_cancelled_or_rejected_frees_its_place) {
    spw_walk probe;
    bench_first_target();
    stage.now_ms = 30000;
    launch(&probe);
    spw_walk_cancel(&probe, stage.now_ms);
    assert_int_equal(launch(&probe), 0);
    spw_walk_report(&probe, SPW_REASON_BAD_REQUEST, 0, stage.now_ms);
    stage.body++;
    assert_int_equal(launch(&probe), 0);
}

TEST(a_burst_in_flight_makes_one_bench_and_a_late_success_does_not_lift_it) {
    static spw_walk walks[50];
    int benches = 0;
    set_stage("ab");
    for (int i = 0; i < 50; i++) launch(&walks[i]);
    for (int i = 0; i < 49; i++)
        benches += spw_walk_report(&walks[i], SPW_REASON_RATE_LIMIT, 0, i).benched_ms > 0;
    spw_walk_report(&walks[49], SPW_REASON_OK, 0, 100);
    assert_int_equal(benches, 1);
    assert_int_equal(bench_end_ms(), 30000);
}

TEST(a_reset_lifts_a_bench) {
    bench_first_target();
    spw_target_reset(&stage.targets[0]);
    EXPECT("0 a=rate_limit, 0 b=ok");
}

TEST(a_benched_target_takes_one_early_try_each_throttle_and_the_rest_wait_for_it) {
    spw_walk walks[3];
    set_stage("a");
    GIVES('a', BILLING);
    request();
    stage.now_ms = 5000;
    launch(&walks[0]);
    for (int i = 1; i < 3; i++) begin(&walks[i]);
    assert_int_equal(spw_walk_next(&walks[1], 6999).kind, SPW_MOVE_WAIT);
    assert_int_equal(spw_walk_next(&walks[1], 7000).kind, SPW_MOVE_SEND);
    assert_int_equal(spw_walk_next(&walks[2], 7001).wait_ms, 50);
    spw_walk_content(&walks[0]);
    assert_int_equal(spw_walk_next(&walks[2], 7051).cause, SPW_FIRST_ATTEMPT);
}

RUN(CASE(a_benched_target_takes_one_early_try_each_throttle_and_the_rest_wait_for_it),
    CASE(only_a_failed_probe_doubles_a_bench_up_to_its_cap),
    CASE(faults_of_the_target_bench_after_three_in_a_row),
    CASE(a_stated_wait_is_the_bench_and_is_capped), CASE(an_early_try_does_not_extend_a_bench),
    CASE(one_probe_at_a_time_until_its_first_content),
    CASE(a_probe_that_is_cancelled_or_rejected_frees_its_place),
    CASE(a_burst_in_flight_makes_one_bench_and_a_late_success_does_not_lift_it),
    CASE(a_reset_lifts_a_bench))
