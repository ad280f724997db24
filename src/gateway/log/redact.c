#include "gateway/log/redact.h"

#include "core/utf8.h"

#define REDACTED "[redacted]"
/* Shorter keys are placeholders, such as "x" or "none", that ordinary words contain. */
#define SHORTEST_ANYWHERE 8
#define SHORTEST_AS_WORD 4
#define SHORTEST_QUOTE 12

/* The length of `secret` at the start of `text`, where JSON may have escaped it; else 0. */
static size_t secret_length(spw_span text, spw_span secret, bool may_be_cut) {
    size_t at = 0;
    for (size_t i = 0; i < secret.len; i++, at++) {
        while (at < text.len && text.ptr[at] == '\\' && secret.ptr[i] != '\\') at++;
        if (at == text.len) return may_be_cut && i >= SHORTEST_AS_WORD ? at : 0;
        if (text.ptr[at] != secret.ptr[i]) return 0;
    }
    return at;
}

static size_t longest_secret(spw_span text, size_t at, const struct config *config,
                             bool may_be_cut) {
    size_t longest = 0;
    for (const struct secret *secret = config->secrets; secret; secret = secret->next) {
        if (text.ptr[at] != secret->text.ptr[0] || secret->text.len < SHORTEST_AS_WORD) continue;
        size_t length = secret_length(span_after(text, at), secret->text, may_be_cut);
        bool inside_word = (at > 0 && is_alnum(text.ptr[at - 1])) ||
                           (at + length < text.len && is_alnum(text.ptr[at + length]));
        if (length > longest && (secret->text.len >= SHORTEST_ANYWHERE || !inside_word))
            longest = length;
    }
    return longest;
}

static void copy_redacted(struct buffer *out, spw_span text, const struct config *config,
                          bool may_be_cut) {
    size_t copied = 0;
    for (size_t at = 0; at < text.len;) {
        size_t length = longest_secret(text, at, config, may_be_cut);
        if (length) {
            buffer_add(out, span_after(span_first(text, at), copied));
            buffer_puts(out, REDACTED);
            copied = at + length;
        }
        at += length ? length : 1;
    }
    buffer_add(out, span_after(text, copied));
}

void redact(struct buffer *out, spw_span text, const struct config *config) {
    copy_redacted(out, text, config, false);
}

static void replace_message(char *message, struct buffer *text) {
    spw_utf8_line(buffer_span(text), message, SPW_MESSAGE_SIZE);
    buffer_free(text);
}

void redact_message(char message[SPW_MESSAGE_SIZE], const struct config *config) {
    struct buffer clean = {0};
    spw_span text = span_of(message);
    copy_redacted(&clean, text, config, text.len + 8 >= SPW_MESSAGE_SIZE);
    replace_message(message, &clean);
}

/* How much of the start of `text` is quoted from a value in `body`. A field's name is no secret. */
static size_t quote_length(spw_span text, spw_span body) {
    const char *found =
        text.len < SHORTEST_QUOTE ? NULL : memmem(body.ptr, body.len, text.ptr, SHORTEST_QUOTE);
    if (!found) return 0;
    spw_span source = span_between(found, span_end(body));
    size_t length = SHORTEST_QUOTE;
    while (length < text.len && length < source.len && text.ptr[length] == source.ptr[length])
        length++;
    return span_starts(span_after(source, length), "\":") ? 0 : length;
}

void redact_quotes(char message[SPW_MESSAGE_SIZE], spw_span request_body) {
    struct buffer clean = {0};
    spw_span text = span_of(message);
    for (size_t at = 0; at < text.len;) {
        bool starts_word = is_alnum(text.ptr[at]) ? at == 0 || !is_alnum(text.ptr[at - 1])
                                                  : (unsigned char)text.ptr[at] >= 0xC0;
        size_t length =
            starts_word && request_body.len ? quote_length(span_after(text, at), request_body) : 0;
        buffer_add(&clean, length ? SPAN("[from the request]") : (spw_span){text.ptr + at, 1});
        at += length ? length : 1;
    }
    replace_message(message, &clean);
}
