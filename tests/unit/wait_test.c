#include "unit/judge.h"

static void expect(const char *headers, const char *body, int64_t ms) {
    int64_t got = judge(429, headers, body).wait_ms;
    if (got != ms) fail_msg("%s %s: %lld, not %lld", headers, body, (long long)got, (long long)ms);
}

TEST(retry_after_is_seconds_or_a_date) {
    expect("Retry-After: 7", "", 7000);
    expect("retry-after:  1.5 ", "", 1500);
    expect("retry-after: 7\nretry-after-ms: 250", "", 250);
    expect("retry-after: Thu, 01 Jan 2026 00:01:30 GMT", "", 90000);
    expect("retry-after: Thursday, 01-Jan-26 00:01:30 GMT", "", 90000);
    expect("retry-after: Thu Jan  1 00:01:30 2026", "", 90000);
    expect("retry-after: Sun, 01 Mar 2026 00:00:00 GMT", "", INT64_C(59) * 86400000);
}

TEST(a_date_counts_from_the_providers_own_clock) {
    expect("date: Tue, 29 Feb 2028 23:59:50 GMT\nretry-after: Wed, 01 Mar 2028 00:00:10 GMT", "",
           20000);
}

TEST(every_form_of_reset_header_is_read) {
#define EMPTY(bucket, reset)                                                                       \
    "x-ratelimit-remaining" bucket ": 0\nx-ratelimit-reset" bucket ": " reset
    expect(EMPTY("-requests", "6m0s"), "", 360000);
    expect(EMPTY("-tokens", "12ms"), "", 12);
    expect(EMPTY("-tokens", "9"), "", 9000);
    expect(EMPTY("-tokens-minute", "11.25"), "", 11250);
    expect(EMPTY("-requests-1h", "300"), "", 300000);
    expect(EMPTY("", "1767225630"), "", 30000);
    expect("x-ratelimit-reset: 3", "", 3000);
    expect("anthropic-ratelimit-tokens-remaining: 0\n"
           "anthropic-ratelimit-tokens-reset: 2026-01-01T01:00:40+01:00",
           "", 40000);
}

TEST(a_reset_counts_only_when_its_own_bucket_is_empty) {
#define DAILY "x-ratelimit-reset-requests: 9h\nx-ratelimit-remaining-requests: "
    expect(DAILY "14\n" EMPTY("-tokens", "4s"), "", 4000);
    expect(DAILY "0\n" EMPTY("-tokens", "4s"), "", 9 * INT64_C(3600000));
    expect(DAILY "-1", "", 0);
    expect("x-ratelimit-reset-requests: 9h", "", 0);
    expect("retry-after: 2\n" DAILY "0", "", 2000);
    expect(EMPTY("-tokens", "4s"), SAYS("Out of credits"), 0);
}

TEST(a_body_may_state_the_wait) {
    expect("", "[{`error`:{`details`:[{`@type`:`RetryInfo`,`retryDelay`:`37s`}]}}]", 37000);
    expect("",
           "{`error`:{`metadata`:{`headers`:{`X-RateLimit-Remaining`:`0`,"
           "`X-RateLimit-Reset`:`1767225645000`}}}}",
           45000);
    expect("", "{`retry_after`:12}", 12000);
}

TEST(prose_may_state_the_wait) {
    expect("", SAYS("Used 5900 of 6000. Please try again in 1m20.5s."), 80500);
    expect("", SAYS("Try again in 174ms"), 174);
    expect("", SAYS("Retry after 20 seconds"), 20000);
    expect("", SAYS("It resets in about 1 hour and 5 minutes"), 3900000);
    expect("", SAYS("Your limit resets at 2026-01-01T00:02:00Z"), 120000);
    expect("", SAYS("请 30 秒后重试"), 30000);
    expect("", SAYS("The limit is 30 requests in 60 seconds"), 0);
}

TEST(absurd_negative_and_past_waits_count_as_none) {
    static const char *const headers[] = {"retry-after: -5",
                                          "retry-after: 0",
                                          "retry-after: NaN",
                                          "retry-after: 1e9",
                                          "retry-after: 99999999999999999999999999",
                                          "retry-after-ms: 99999999999999999999",
                                          "retry-after: Wed, 31 Dec 2025 23:59:59 GMT",
                                          "retry-after: Fri, 31 Dec 9999 23:59:59 GMT",
                                          "x-ratelimit-reset: 1000000000",
                                          "retry-after:"};
    for (size_t i = 0; i < COUNT_OF(headers); i++) expect(headers[i], "", 0);
    expect("", SAYS("Try again in 9999999999999999999999h"), 0);
}

RUN(CASE(retry_after_is_seconds_or_a_date), CASE(a_date_counts_from_the_providers_own_clock),
    CASE(every_form_of_reset_header_is_read),
    CASE(a_reset_counts_only_when_its_own_bucket_is_empty), CASE(a_body_may_state_the_wait),
    CASE(prose_may_state_the_wait), CASE(absurd_negative_and_past_waits_count_as_none))
