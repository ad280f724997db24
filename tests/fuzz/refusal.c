/* A refusal, a NUL and a request. Its repairs give valid JSON that has all the essentials. */
#include "dialect/edit/diagnose.h"
#include "fuzz/fuzz.h"

static void check_repaired(const struct body *body, const struct fitting *fitting) {
    static const char *const essentials[] = {"messages",        "input", "tools", "tool_choice",
                                             "response_format", "n",     "stop",  "stop_sequences"};
    struct splice splice;
    struct buffer sent = {0};
    splice_begin(&splice, body->text, NULL);
    REQUIRE(tailor(&splice, body, fitting));
    splice_copy(&sent, &splice);
    REQUIRE(spw_json_valid(buffer_span(&sent)));
    for (size_t i = 0; i < COUNT_OF(essentials); i++)
        REQUIRE(!spw_json_get(body->text, essentials[i]).ptr ==
                !spw_json_get(buffer_span(&sent), essentials[i]).ptr);
    buffer_free(&sent);
    splice_free(&splice);
}

FUZZ(input) {
    spw_span reply = span_cut(&input, '\0');
    struct body body;
    char problem[BODY_PROBLEM_SIZE];
    if (!body_read(input, &(struct asked_endpoint){.dialect = USUAL_DIALECT}, &body, problem))
        return;
    spw_finding finding;
    spw_judge(&(spw_reply){400, .body = reply.ptr, .body_len = reply.len}, body.text, &finding);
    for (size_t i = 0; i < DIALECT_COUNT; i++) {
        struct dropped dropped = {0};
        struct fitting fitting = {{.model = SPAN("\"m\"")}, dialects[i], .dropped = &dropped};
        for (int round = 0; round < 3; round++) {
            struct repairs found = {0};
            diagnose(
                &found,
                &(struct refused_request){&body, &fitting, SPAN("a-1,b-2"), 7U & ~(1U << i), false},
                400, &finding);
            buffer_add(&fitting.repairs.list.bytes, buffer_span(&found.list.bytes));
            vector_free(&found.list);
            fitting_prepare(&fitting, &body);
            check_repaired(&body, &fitting);
        }
        vector_free(&fitting.repairs.list);
    }
}
