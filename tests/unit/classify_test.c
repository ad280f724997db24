#include "unit/judge.h"

static void expect(int status, const char *body, const char *reason) {
    const char *got = spw_reason_name(judge(status, "", body).reason);
    if (strcmp(got, reason) != 0) fail_msg("%d %s: %s, not %s", status, body, got, reason);
}

TEST(a_status_decides_when_the_body_says_nothing) {
    static const struct {
        int status;
        const char *reason;
    } rows[] = {{0, "network"},        {200, "bad_response"},
                {302, "bad_response"}, {400, "bad_request"},
                {401, "auth"},         {402, "billing"},
                {403, "auth"},         {404, "model_not_found"},
                {408, "timeout"},      {413, "payload_too_large"},
                {422, "bad_request"},  {429, "rate_limit"},
                {500, "server_error"}, {502, "server_error"},
                {503, "overloaded"},   {504, "timeout"},
                {529, "overloaded"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) expect(rows[i].status, "", rows[i].reason);
}

TEST(wording_outranks_a_status_that_misleads) {
    expect(429, SAYS("This team is out of credits."), "billing");
    expect(400, SAYS("The wallet shows an insufficient balance"), "billing");
    expect(403, SAYS("Project reached its spending limit"), "billing");
    expect(500, SAYS("9000 tokens exceed the context window of 8192"), "context_overflow");
    expect(429, SAYS("All replicas are overloaded"), "overloaded");
    expect(400, SAYS("That API key has expired"), "auth");
    expect(400, SAYS("Model tiny-7 was retired in May"), "model_not_found");
    expect(400, SAYS("An admin must agree to the model terms first"), "model_not_found");
    expect(400, SAYS("group big has no healthy deployments"), "model_not_found");
    expect(403, SAYS("The input was flagged for violence"), "content_policy");
    expect(500, SAYS("cannot unmarshal number into a list"), "bad_request");
    expect(404, SAYS("This model does not support images"), "bad_request");
}

TEST(a_limit_that_lifts_by_itself_is_not_billing) {
    expect(429, SAYS("Quota of 20 requests per minute used. See your billing details."),
           "rate_limit");
    expect(429, SAYS("The current quota is used up. See your billing details."), "billing");
    expect(429, SAYS("Too many tokens this minute"), "rate_limit");
    expect(400, SAYS("max_tokens is too large: 99999"), "bad_request");
}

TEST(codes_count_in_any_spelling) {
    expect(429, "{`error`:{`code`:`insufficient_quota`}}", "billing");
    expect(400, "{`error`:{`type`:`ContextWindowExceededError`}}", "context_overflow");
    expect(400, "{`code`:`model-not-found`}", "model_not_found");
    assert_int_equal(judge(400, "X-Amzn-ErrorType: ThrottlingException:x", "{}").reason,
                     SPW_REASON_RATE_LIMIT);
}

TEST(errors_are_found_when_nested_wrapped_or_listed) {
    const char *wrapped = "{`error`:{`message`:`Upstream failed`,`metadata`:{`raw`:"
                          "`{\\`error\\`:{\\`message\\`:\\`The prompt is too long\\`}}`}}}";
    expect(400, wrapped, "context_overflow");
    assert_string_equal(judge(400, "", wrapped).message, "The prompt is too long");
    expect(400, "[" SAYS("API key not accepted") "]", "auth");
    expect(500, "{`errors`:[{`detail`:`No capacity left`}]}", "overloaded");
    expect(500, "peer said {`code`:`rate_limit_exceeded`} and closed", "rate_limit");
    expect(400, "\xEF\xBB\xBF" SAYS("Insufficient funds"), "billing");
}

TEST(pages_and_plain_text_are_read) {
    const char *page = "<html><head><title>Checking you</title><script>var quota</script></head>";
    expect(403, page, "server_error");
    assert_string_equal(judge(403, "", page).message, "Checking you");
    expect(413, "<h1>Too big</h1>", "payload_too_large");
    expect(400, "rate limit hit\n", "rate_limit");
}

TEST(chinese_is_read_raw_or_escaped) {
    expect(429, SAYS("账户余额不足"), "billing");
    expect(429, SAYS("\\u4f59\\u989d\\u4e0d\\u8db3"), "billing");
    expect(400, SAYS("对话超出上下文长度"), "context_overflow");
    expect(400, SAYS("内容涉及敏感话题"), "content_policy");
    expect(500, SAYS("服务繁忙"), "overloaded");
    expect(400, SAYS("调用过于频繁"), "rate_limit");
}

TEST(an_error_inside_a_success_is_an_error) {
    expect(200, "{`error`:{`code`:429,`message`:`no`}}", "rate_limit");
    expect(200, "{`base_resp`:{`status_code`:7,`status_msg`:`insufficient balance`}}", "billing");
    expect(200, ": wait\n\ndata: " SAYS("Overloaded") "\n\n", "overloaded");
    expect(200, "data: {`choices`:[{`delta`:{`content`:`a`}}]}\n\n", "bad_response");
}

TEST(a_quoted_request_is_no_evidence) {
    expect(422, "{`detail`:[{`msg`:`Wrong role`,`input`:`my credit balance is low`}]}",
           "bad_request");
}

TEST(a_healthy_answer_is_ok_whatever_it_says) {
#define ALARM "`Error 429: rate limit, insufficient_quota {\\`error\\`:{\\`code\\`:402}}`"
    expect(200, "{`choices`:[{`message`:{`content`:" ALARM "}}],`error`:null}", "ok");
    expect(200, "{`choices`:[{`message`:{`content`:``}}],`error`:{`code`:0,`message`:``}}", "ok");
    expect(200, "{`type`:`message`,`content`:[{`type`:`text`,`text`:" ALARM "}]}", "ok");
    expect(200, "{`content`:[{`type`:`tool_use`,`input`:{`error`:{`message`:`x`}}}]}", "ok");
    expect(200, "{`status`:`completed`,`error`:null,`output`:[{`text`:" ALARM "}]}", "ok");
    expect(200, "data: {`choices`:[{`delta`:{`content`:" ALARM "},`finish_reason`:`stop`}]}\n\n",
           "ok");
}

TEST(the_message_is_one_line_of_valid_text) {
    assert_string_equal(judge(500, "", SAYS("a\\r\\n\\u001b[31mb")).message, "a [31mb");
    assert_string_equal(judge(500, "", "caf\xE9").message, "caf?");
    char body[2001] = "";
    for (size_t i = 0; i < 2000; i += 2) memcpy(body + i, (char[]){'\xC3', '\xA9'}, 2);
    assert_int_equal(strlen(judge(500, "", body).message), SPW_MESSAGE_SIZE - 2);
}

RUN(CASE(a_status_decides_when_the_body_says_nothing),
    CASE(wording_outranks_a_status_that_misleads),
    CASE(a_limit_that_lifts_by_itself_is_not_billing), CASE(codes_count_in_any_spelling),
    CASE(errors_are_found_when_nested_wrapped_or_listed), CASE(pages_and_plain_text_are_read),
    CASE(chinese_is_read_raw_or_escaped), CASE(an_error_inside_a_success_is_an_error),
    CASE(a_quoted_request_is_no_evidence), CASE(a_healthy_answer_is_ok_whatever_it_says),
    CASE(the_message_is_one_line_of_valid_text))
