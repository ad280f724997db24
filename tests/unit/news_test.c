#include "unit/check.h"

static spw_health benched_until(int64_t until_ms) {
    return (spw_health){
        .reason = SPW_REASON_BILLING, .until_ms = until_ms, .length_ms = 9000, .benched = true};
}

TEST(news_holds_what_is_left_whatever_the_clocks_say) {
    spw_health theirs = benched_until(1005000), ours = {0};
    uint64_t version = 0;
    spw_news news = spw_news_of(&theirs, spw_news_version(0, 7), 1000000);
    assert_true(spw_news_merge(&ours, &version, &news, 20));
    assert_int_equal(ours.reason, SPW_REASON_BILLING);
    assert_int_equal(spw_health_at(&ours, 5019), SPW_BENCHED);
    assert_int_equal(spw_health_at(&ours, 5020), SPW_PROBE_DUE);

    assert_false(spw_news_merge(&ours, &version, &news, 4000));
    assert_int_equal(ours.until_ms, 5020);
}

TEST(a_later_change_wins_and_two_at_once_are_settled_alike_everywhere) {
    spw_health out = benched_until(5000), well = {0};
    for (uint64_t seed = 1, i = 0; i < 500; i++) {
        uint64_t origins[] = {(uint64_t)roll(&seed, 1000), (uint64_t)roll(&seed, 1000) + 1000};
        uint64_t seen = spw_news_version(0, (uint64_t)roll(&seed, 1 << 30));
        int first = roll(&seed, 2);
        spw_news all[] = {spw_news_of(&out, seen, 0),
                          spw_news_of(&well, spw_news_version(seen, origins[first]), 0),
                          spw_news_of(&out, spw_news_version(seen, origins[!first]), 0)};
        spw_health health = {0};
        uint64_t version = 0;
        for (int k = 0, start = roll(&seed, 3); k < 3; k++)
            spw_news_merge(&health, &version, &all[(start + k) % 3], 0);
        assert_int_equal(health.benched, first == 0);
    }
}

TEST(a_reason_that_this_version_lacks_is_ignored) {
    spw_health health = {0};
    uint64_t version = 0;
    assert_false(
        spw_news_merge(&health, &version, &(spw_news){9, true, false, SPW_REASON_COUNT, 1, 1}, 0));
    assert_false(health.benched || version);
}

RUN(CASE(news_holds_what_is_left_whatever_the_clocks_say),
    CASE(a_later_change_wins_and_two_at_once_are_settled_alike_everywhere),
    CASE(a_reason_that_this_version_lacks_is_ignored))
