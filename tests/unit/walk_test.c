#include "unit/stage.h"

static void set_storm(void) {
    set_stage("abc");
    GIVES('a', BILLING);
    GIVES('b', RATE_LIMIT);
    GIVES('c', BAD_REQUEST);
}

static void run_until_tripped(void) {
    for (int i = 0; i < 6; i++)
        if (strstr(request(), "tripped")) return;
    fail_msg("it never tripped");
}

TEST(the_storm_follows_its_trace) {
    set_storm();
    EXPECT("0 a=billing, 0 b=rate_limit, 2000 c=bad_request, 4000 b=rate_limit, 4000 exhausted");
    EXPECT("6000 a=billing, 6000 exhausted");
    EXPECT("8000 b=rate_limit, 8000 exhausted");
    EXPECT("10000 tripped");
    EXPECT("12000 tripped");
}

/* The most attempts in any minute of an hour-long storm. */
static int worst_minute(bool body_changes) {
    static int times[4000];
    int count = 0, worst = 0;
    for (set_storm(); stage.now_ms < 3600000; stage.body += body_changes)
        for (spw_span rest = span_of(request()); rest.len;) {
            spw_span step = span_cut(&rest, ',');
            if (span_find(step, SPAN("="))) times[count++] = (int)strtol(step.ptr, NULL, 10);
        }
    for (int first = 0, last = 0; last < count; last++) {
        while (times[last] - times[first] >= 60000) first++;
        if (last - first + 1 > worst) worst = last - first + 1;
    }
    return worst;
}

TEST(a_long_storm_stays_within_its_bounds) {
    assert_in_range(worst_minute(false), 6, 8);
    assert_in_range(worst_minute(true), 9, 36);
}

TEST(skipped_and_repeated_targets_cost_no_activation) {
    spw_walk walk;
    set_stage("aabc");
    GIVES('a', BILLING);
    EXPECT("0 a=billing, 0 b=ok");
    assert_int_equal(launch(&walk), 2);
    assert_int_equal(walk.activations, 0);
    GIVES('b', OVERLOADED);
    EXPECT("0 b=overloaded, 0 c=ok");
}

TEST(successful_failovers_never_trip_or_wait) {
    set_stage("ab");
    GIVES('a', BAD_REQUEST);
    for (stage.body = 0; stage.body < 200; stage.body++) EXPECT("0 a=bad_request, 0 b=ok");
}

TEST(a_tripped_caller_is_served_at_once_by_a_target_that_works) {
    set_storm();
    run_until_tripped();
    GIVES('b', OK);
    EXPECT_AT(30000, "30000 b=ok");
}

TEST(sessions_have_their_own_guards_but_share_pacing) {
    set_storm();
    run_until_tripped();
    stage.session = 7;
    EXPECT("10000 a=billing, 12000 exhausted");
    stage.client = 9;
    EXPECT("12000 b=rate_limit, 12000 exhausted");
}

TEST(a_last_resort_retries_a_blip_after_the_throttle) {
    set_stage("a");
    GIVES('a', NETWORK);
    EXPECT("0 a=network, 2000 a=network, 2000 exhausted");
}

TEST(a_topped_up_account_works_at_once) {
    set_stage("a");
    GIVES('a', BILLING);
    EXPECT("0 a=billing, 0 exhausted");
    GIVES('a', OK);
    EXPECT_AT(5000, "5000 a=ok");
    EXPECT("5000 a=ok");
}

TEST(a_last_resort_waits_for_a_stated_wait_only_within_max_wait) {
    set_stage("a");
    GIVES('a', RATE_LIMIT);
    stage.states_ms[0] = 10000;
    EXPECT("0 a=rate_limit, 10000 a=rate_limit, 10000 exhausted");
    stage.states_ms[0] = 10001;
    EXPECT_AT(100000, "100000 a=rate_limit, 100000 exhausted");
}

TEST(a_rejection_is_remembered_for_the_window) {
    set_stage("ab");
    GIVES('a', BAD_REQUEST);
    EXPECT("0 a=bad_request, 0 b=ok");
    EXPECT_AT(59999, "59999 b=ok");
    EXPECT_AT(60000, "60000 a=bad_request, 60000 b=ok");
}

TEST(a_refusal_is_not_shopped_around) {
    set_stage("ab");
    GIVES('a', CONTENT_POLICY);
    EXPECT("0 a=content_policy, 0 rejected");
    EXPECT("2000 rejected");
}

TEST(an_overflow_goes_only_to_a_larger_declared_window) {
    set_stage("abcd");
    stage.links[0].context_window = stage.links[2].context_window = 8000;
    stage.links[3].context_window = 8001;
    GIVES('a', CONTEXT_OVERFLOW);
    EXPECT("0 a=context_overflow, 0 d=ok");
    GIVES('d', CONTEXT_OVERFLOW);
    EXPECT("0 d=context_overflow, 0 rejected");
}

TEST(a_change_of_key_is_free) {
    set_stage("ab");
    spw_target_init(&stage.targets[0], 2);
    stage.gives[0][0] = SPW_REASON_RATE_LIMIT;
    EXPECT("0 a=rate_limit, 0 a2=ok");
    stage.gives[0][1] = SPW_REASON_AUTH;
    EXPECT("0 a2=auth, 0 b=ok");
    EXPECT_AT(30000, "30000 a=rate_limit, 30000 b=ok");
}

TEST(a_client_that_hangs_up_keeps_its_activations_and_blames_nobody) {
    spw_walk walk;
    set_stage("ab");
    launch(&walk);
    spw_walk_report(&walk, SPW_REASON_TIMEOUT, 0, 0);
    assert_int_equal(spw_walk_next(&walk, 0).link, 1);
    spw_walk_cancel(&walk, 0);
    assert_int_equal(stage.targets[1].health.strikes, 0);
    GIVES('a', TIMEOUT);
    EXPECT("0 a=timeout, 2000 b=ok");
}

TEST(full_tables_do_not_switch_the_protection_off) {
    set_storm();
    for (stage.client = 1; stage.client < 3000; stage.client++) {
        spw_walk walk;
        stage.body = stage.session = stage.client;
        launch(&walk);
        spw_walk_report(&walk, SPW_REASON_BAD_REQUEST, 0, 0);
        spw_walk_next(&walk, 0);
        spw_walk_fail(&walk, 0);
    }
    assert_int_equal(stage.callers.caller_count, SPW_MAX_CALLERS);
    int attempts = 0;
    for (stage.body = 0; stage.now_ms < 20000; stage.session++) {
        int64_t arrived_ms = stage.now_ms;
        for (const char *at = request(); (at = strchr(at, '=')); at++) attempts++;
        assert_true(stage.now_ms >= arrived_ms + 2000);
    }
    assert_in_range(attempts, 1, 6);
}

TEST(a_repeated_target_is_tried_once) {
    set_stage("aab");
    GIVES('a', OVERLOADED);
    EXPECT("0 a=overloaded, 0 b=ok");
}

TEST(a_declined_attempt_leaves_the_first_one_free) {
    spw_walk walk;
    set_stage("ab");
    launch(&walk);
    spw_walk_decline(&walk);
    assert_int_equal(spw_walk_next(&walk, 0).cause, SPW_FIRST_ATTEMPT);
}

TEST(a_rejection_is_the_clients_unless_waiting_can_mend_another_target) {
    set_stage("ab");
    GIVES('a', BILLING);
    GIVES('b', BAD_REQUEST);
    EXPECT("0 a=billing, 0 b=bad_request, 0 rejected");
    set_stage("ab");
    GIVES('a', RATE_LIMIT);
    GIVES('b', BAD_REQUEST);
    EXPECT("0 a=rate_limit, 0 b=bad_request, 2000 a=rate_limit, 2000 exhausted");
}

TEST(the_first_targets_rejection_is_the_clients_after_half_a_window) {
    set_stage("ab");
    GIVES('a', BAD_REQUEST);
    GIVES('b', RATE_LIMIT);
    stage.states_ms[1] = 600000;
    EXPECT("0 a=bad_request, 0 b=rate_limit, 0 exhausted");
    EXPECT_AT(29999, "31999 exhausted");
    EXPECT_AT(30000, "32000 rejected");
}

TEST(a_replayed_rejection_outlasts_many_others) {
    set_stage("ab");
    GIVES('a', BAD_REQUEST);
    request();
    for (uint64_t other = 1; other < 100; other++) {
        stage.body = other;
        stage.now_ms++;
        request();
        stage.body = 0;
        assert_null(strstr(request(), "a="));
    }
}

TEST(a_tripped_callers_one_attempt_goes_to_each_target_in_turn) {
    set_stage("abc");
    stage.policy.guard.limit = 1;
    stage.policy.bench[SPW_REASON_NETWORK].first_ms = 0;
    for (const char *target = "abc"; *target; target++) GIVES(*target, NETWORK);
    EXPECT("0 a=network, 0 b=network, 0 tripped");
    EXPECT_AT(1, "1 c=network, 2001 tripped");
    EXPECT("2001 a=network, 4001 tripped");
    EXPECT("4001 b=network, 6001 tripped");
}

RUN(CASE(a_repeated_target_is_tried_once), CASE(a_declined_attempt_leaves_the_first_one_free),
    CASE(a_rejection_is_the_clients_unless_waiting_can_mend_another_target),
    CASE(the_first_targets_rejection_is_the_clients_after_half_a_window),
    CASE(a_replayed_rejection_outlasts_many_others),
    CASE(a_tripped_callers_one_attempt_goes_to_each_target_in_turn),
    CASE(the_storm_follows_its_trace), CASE(a_long_storm_stays_within_its_bounds),
    CASE(skipped_and_repeated_targets_cost_no_activation),
    CASE(successful_failovers_never_trip_or_wait),
    CASE(a_tripped_caller_is_served_at_once_by_a_target_that_works),
    CASE(sessions_have_their_own_guards_but_share_pacing),
    CASE(a_last_resort_retries_a_blip_after_the_throttle), CASE(a_topped_up_account_works_at_once),
    CASE(a_last_resort_waits_for_a_stated_wait_only_within_max_wait),
    CASE(a_rejection_is_remembered_for_the_window), CASE(a_refusal_is_not_shopped_around),
    CASE(an_overflow_goes_only_to_a_larger_declared_window), CASE(a_change_of_key_is_free),
    CASE(a_client_that_hangs_up_keeps_its_activations_and_blames_nobody),
    CASE(full_tables_do_not_switch_the_protection_off))
