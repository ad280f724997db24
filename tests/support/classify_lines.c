/* Reads one reply a line, as {"status", "headers", "body"}, and prints each judgement as JSON. */
#include "base/json_write.h"
#include "core/json/json.h"

#include <spillway/spillway.h>
#include <stdio.h>

static void classify_line(spw_span line) {
    spw_span status, headers, quoted, name, value;
    JSON_PICK(line, {"status", &status}, {"headers", &headers}, {"body", &quoted});
    spw_header items[32];
    size_t count = 0;
    spw_json_cursor members = spw_json_open(headers);
    while (count < COUNT_OF(items) && spw_json_member(&members, &name, &value))
        items[count++] = (spw_header){name.ptr + 1, name.len - 2, value.ptr + 1, value.len - 2};

    struct buffer body = {0}, out = {0};
    json_unescape(&body, json_inner(quoted));
    spw_judgement judgement;
    spw_classify(
        &(spw_reply){(int)spw_json_integer(status, 0), items, count, body.data, body.len, 0},
        &judgement);
    json_put(&out, NULL, "{");
    json_put_text(&out, "reason", spw_reason_name(judgement.reason));
    json_put_integer(&out, "wait_ms", judgement.wait_ms);
    json_put_text(&out, "message", judgement.message);
    printf("%s}\n", buffer_text(&out));
    buffer_free(&body);
    buffer_free(&out);
}

int main(void) {
    static char line[1 << 20];
    while (fgets(line, sizeof line, stdin)) classify_line(span_of(line));
    return 0;
}
