#include "core/json/json.h"
#include "unit/check.h"
#include "unit/json_paths.h"

static const char *const good[] = {"a",   "n",   "u",       "plain text that runs on",
                                   "\\n", "\\t", "\\\\",    "\\\"",
                                   "\\r", "\\/", "\\u00e9", "é",
                                   "語",  "😀"};
static const char *const endings[] = {"\"",         "\\",       "\\x",          "\\u12\"",
                                      "\\\xC3\xA9", "\n",       "\x1F",         "\x80",
                                      "\xC3",       "\xE8\xAA", "\xED\xA0\x80", "\xF5\x80\x80\x80"};

/* A copy of the exact size, so that ASan sees a read past either end. */
static void expect_agreement(const char *text, size_t length) {
    char *copy = malloc(length ? length : 1);
    memcpy(copy, text, length);
    bool agree = json_paths_agree((spw_span){copy, length});
    free(copy);
    if (!agree) fail_msg("the paths differ on <%.*s>", (int)length, text);
}

TEST(the_paths_agree_on_every_pair_of_pieces_at_every_offset) {
    for (int offset = 0; offset < 150; offset++) {
        for (size_t pair = 0; pair < COUNT_OF(good) * COUNT_OF(endings); pair++) {
            char text[400];
            int length = sprintf(text, "%*s%s%s", offset, "", good[pair % COUNT_OF(good)],
                                 endings[pair / COUNT_OF(good)]);
            expect_agreement(text, (size_t)length);
            expect_agreement(text, (size_t)length + (size_t)sprintf(text + length, "%100s", "\""));
        }
    }
}

TEST(the_paths_agree_on_rows_of_backslashes) {
    for (size_t offset = 0; offset < 90; offset++) {
        for (size_t row = 1; row < 140; row++) {
            char text[320];
            memset(text, '"', sizeof text);
            memset(text, 'a', offset);
            memset(text + offset, '\\', row);
            expect_agreement(text, sizeof text);
            expect_agreement(text, offset + row + 2);
        }
    }
}

TEST(the_paths_agree_on_random_strings) {
    uint64_t seed = 1;
    for (int round = 0; round < 30000; round++) {
        char text[4096];
        int length = 0;
        for (int pieces = roll(&seed, 150); pieces; pieces--)
            length += sprintf(text + length, "%s",
                              roll(&seed, 100) ? good[roll(&seed, COUNT_OF(good))]
                                               : endings[roll(&seed, COUNT_OF(endings))]);
        expect_agreement(text, (size_t)roll(&seed, length + 1));
    }
}

TEST(unescaping_gives_each_piece_its_meaning_however_much_is_taken_at_once) {
    static const char *const meanings[COUNT_OF(good)] = {
        "a", "n",  "u", "plain text that runs on", "\n", "\t", "\\", "\"", "\r", "/", "é",
        "é", "語", "😀"};
    uint64_t seed = 1;
    for (int round = 0; round < 10000; round++) {
        char text[4096], meant[4096];
        size_t length = 0, meant_length = 0, size = 2 + (size_t)roll(&seed, 300), done = 0;
        for (int pieces = 1 + roll(&seed, 150); pieces; pieces--) {
            int piece = roll(&seed, round % 2 ? 10 : COUNT_OF(good)); /* half have no \u */
            length += (size_t)sprintf(text + length, "%s", good[piece]);
            meant_length += (size_t)sprintf(meant + meant_length, "%s", meanings[piece]);
        }
        char *exact = memcpy(malloc(length), text, length), *out = malloc(size);
        for (spw_span rest = {exact, length}; rest.len;) {
            size_t written = spw_json_unescape(&rest, out, size);
            assert_in_range(written, 1, meant_length - done);
            assert_memory_equal(out, meant + done, written);
            done += written;
        }
        assert_int_equal(done, meant_length);
        free(exact);
        free(out);
    }
}

RUN(CASE(unescaping_gives_each_piece_its_meaning_however_much_is_taken_at_once),
    CASE(the_paths_agree_on_every_pair_of_pieces_at_every_offset),
    CASE(the_paths_agree_on_rows_of_backslashes), CASE(the_paths_agree_on_random_strings))
