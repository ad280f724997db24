#include "base/json_write.h"
#include "core/json/json.h"
#include "unit/check.h"

TEST(only_rfc_8259_is_valid) {
    static const char *const good[] = {"0",
                                       "-0.0e-0",
                                       " [ ] ",
                                       "{``:{}}",
                                       "`\\ud83d`",
                                       "`\x7F`",
                                       "`\xF4\x8F\xBF\xBF`",
                                       "[1E+400,true,null]"};
    static const char *const bad[] = {"",
                                      "01",
                                      "1.",
                                      ".5",
                                      "+1",
                                      "1e",
                                      "-",
                                      "[1,]",
                                      "{`a`:1,}",
                                      "{a:1}",
                                      "'a'",
                                      "`\\x`",
                                      "`\\u12g4`",
                                      "`\t`",
                                      "`\xC0\x80`",
                                      "`\xED\xA0\x80`",
                                      "`\xF4\x90\x80\x80`",
                                      "`\xE2\x82`",
                                      "nul",
                                      "NaN",
                                      "[}",
                                      "1 1",
                                      "\f1"};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        if (!spw_json_valid(quoted(good[i]))) fail_msg("refused %s", good[i]);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        if (spw_json_valid(quoted(bad[i]))) fail_msg("took %s", bad[i]);
}

TEST(keys_match_after_unescaping_and_values_keep_their_text) {
    spw_span a, b, c;
    assert_true(JSON_PICK(quoted("{`\\u0061` : 1.50 ,`b`:null,`c`:[ 1 ]}"), {"a", &a}, {"b", &b},
                          {"c", &c}));
    assert_span(a, "1.50");
    assert_null(b.ptr);
    assert_span(c, "[ 1 ]");
    assert_false(JSON_PICK(quoted("{`a`:1,"), {"a", &a}));
    assert_null(a.ptr);
    assert_true(
        JSON_PICK(quoted("{`ab`:1,`a\\u0062`:2,``:3,`abc`:4,`ab\\n`:5}"), {"a", &a}, {"ab", &b}));
    assert_null(a.ptr);
    assert_span(b, "2");
}

TEST(unescaping_joins_surrogates_and_replaces_lone_ones) {
    struct buffer out = {0};
    json_unescape(&out, SPAN("\\ud83d\\ude00\\ud83d\\n\\/"));
    assert_span(buffer_span(&out), "😀\xEF\xBF\xBD\n/");
    buffer_free(&out);
}

TEST(any_bytes_are_written_as_a_valid_string) {
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char bytes[200];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)(roll(&seed, 8) ? "ab\"\\"[roll(&seed, 4)]
                                             : roll(&seed, round % 2 ? 256 : 128));
        struct buffer json = {0}, back = {0};
        json_put_span(&json, NULL, (spw_span){bytes, sizeof bytes});
        assert_true(spw_json_valid(buffer_span(&json)));
        json_unescape(&back, json_inner(buffer_span(&json)));
        if (round % 2 == 0)
            assert_true(span_equal(buffer_span(&back), (spw_span){bytes, sizeof bytes}));
        buffer_free(&json);
        buffer_free(&back);
    }
}

RUN(CASE(only_rfc_8259_is_valid), CASE(keys_match_after_unescaping_and_values_keep_their_text),
    CASE(unescaping_joins_surrogates_and_replaces_lone_ones),
    CASE(any_bytes_are_written_as_a_valid_string))
