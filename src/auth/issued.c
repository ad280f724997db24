#include "auth/issued.h"

#include "base/json_write.h"
#include "core/duration.h"
#include "core/json/json.h"
#include "core/judge/wait.h"

#define LONGEST_WORD 16
#define MOST_COMPLAINT 300

/* The value of the first member with one of these names. */
static spw_span member_in(spw_span object, const char *names) {
    spw_json_cursor members = spw_json_open(object);
    for (spw_span key, value; spw_json_member(&members, &key, &value);)
        if (span_in(json_inner(key), names) && spw_json_filled(value))
            return span_or(json_inner(value), value);
    return NO_SPAN;
}

static bool fits_a_header(spw_span text) {
    for (size_t i = 0; i < text.len; i++)
        if ((unsigned char)text.ptr[i] <= ' ' || (unsigned char)text.ptr[i] >= 0x7F) return false;
    return true;
}

static const char *read_aws(struct issued *issued, spw_span output) {
    static const char *const names[ISSUED_SECRETS] = {"AccessKeyId", "SecretAccessKey",
                                                      "SessionToken"};
    const char *problem = NULL;
    buffer_putc(&issued->text, '{');
    for (size_t i = 0; i < ISSUED_SECRETS; i++) {
        struct buffer value = {0};
        json_unescape(&value, json_inner(spw_json_get(output, names[i])));
        if ((!value.len && i < 2) || !fits_a_header(buffer_span(&value)))
            problem = "it gave no JSON with an AccessKeyId and a SecretAccessKey";
        json_put_span(&issued->text, names[i], buffer_span(&value));
        issued->text.failed |= value.failed;
        buffer_free(&value);
    }
    buffer_putc(&issued->text, '}');
    for (size_t i = 0; i < ISSUED_SECRETS; i++)
        issued->secrets[i] = json_inner(spw_json_get(buffer_span(&issued->text), names[i]));
    return problem;
}

static const char *read_key(struct issued *issued, spw_span output) {
    if (span_starts_nocase(output, "bearer "))
        output = span_trim(span_after(output, strlen("bearer")));
    if (!json_is_object(output))
        buffer_add(&issued->text, output);
    else if (spw_json_valid(output))
        json_unescape(&issued->text, member_in(output, "access_token|accessToken|token"));
    issued->secrets[0] = buffer_span(&issued->text);
    if (!issued->text.len) return "it gave JSON with no access_token";
    return fits_a_header(issued->secrets[0])
               ? NULL
               : "it gave more than a key: there are spaces or several lines";
}

const char *issued_read(struct issued *issued, spw_span output, bool is_aws, int64_t unix_ms) {
    output = span_trim(span_without_bom(output));
    if (!output.len) return "it gave nothing";
    const char *problem = is_aws ? read_aws(issued, output) : read_key(issued, output);
    /* Azure's expiresOn is in local time, and comes with expires_on. */
    spw_span expiry =
        span_or(member_in(output, "expires_in"),
                member_in(output, "expires_on|expiration|expiry|token_expiry|expires_at"));
    issued->life_ms = expiry.len ? spw_wait_of_value(expiry, unix_ms) : 0;
    return issued->text.failed ? "out of memory" : problem;
}

static bool is_plain_word(spw_span word) {
    for (size_t i = 0; i < word.len; i++)
        if (!is_letter(word.ptr[i]) &&
            !span_find(SPAN("'\"`.,:;!?()[]"), (spw_span){word.ptr + i, 1}))
            return false;
    return word.len <= LONGEST_WORD;
}

void issued_put_complaint(struct buffer *out, spw_span complaint, spw_span output) {
    bool is_hiding = false;
    for (size_t start = out->len;
         (complaint = span_trim(complaint)).len && out->len - start < MOST_COMPLAINT;) {
        spw_span word = span_first(complaint, 1);
        while (word.len < complaint.len && !is_space(complaint.ptr[word.len])) word.len++;
        complaint = span_after(complaint, word.len);
        bool is_shown = is_plain_word(word) && !span_find(output, word);
        if (is_shown || !is_hiding)
            buffer_printf(out, " %.*s", SPAN_ARG(is_shown ? word : SPAN("[...]")));
        is_hiding = !is_shown;
    }
}
