#include "gateway/request/request.h"

/* All other headers of a client stay here: any of them might hold its key. */
#define FORWARDED                                                                                  \
    "user-agent|http-referer|x-title|traceparent|tracestate|via|x-session-id|x-session-affinity|"  \
    "session-id|session_id|x-client-request-id"
#define FORWARDED_TO_MESSAGES "anthropic-version|anthropic-beta"
#define FORWARDED_TO_OPENAI "openai-beta"
#define KEY_PARAMETERS "key|api-key|api_key|apikey|access_token"

static bool has_parameter(spw_span query, spw_span name) {
    while (query.len) {
        spw_span parameter = span_cut(&query, '&');
        if (span_equal(span_cut(&parameter, '='), name)) return true;
    }
    return false;
}

static void write_url(struct buffer *url, const struct request *r,
                      const struct provider *provider) {
    char separator = provider->query[0] ? '&' : '?';
    buffer_puts(url, provider->urls[r->attempt.endpoint]);
    if (provider->query[0]) buffer_printf(url, "?%s", provider->query);
    for (spw_span rest = conn_request(r->conn)->query;
         rest.len && r->attempt.endpoint == r->endpoint;) {
        spw_span parameter = span_cut(&rest, '&'), value = parameter, name = span_cut(&value, '=');
        if (!name.len || span_in(name, KEY_PARAMETERS) ||
            has_parameter(span_of(provider->query), name))
            continue;
        buffer_putc(url, separator);
        buffer_add(url, parameter);
        separator = '&';
    }
}

static void put_header(struct buffer *out, spw_span name, const char *prefix, spw_span value) {
    buffer_add(out, name);
    buffer_add(out, SPAN(": "));
    buffer_puts(out, prefix);
    buffer_add(out, value);
    buffer_putc(out, '\0');
}

/* The provider's `headers` win over all others. */
static void offer_header(struct buffer *out, const struct provider *provider, spw_span name,
                         const char *prefix, spw_span value) {
    for (size_t i = 0; i < provider->header_count; i++)
        if (span_is_nocase(name, provider->headers[i].name)) return;
    put_header(out, name, prefix, value);
}

static void write_key(struct buffer *out, const struct request *r,
                      const struct provider *provider) {
    if (!provider->key_count) return;
    spw_span key = span_of(provider->keys[r->attempt.key]);
    bool by_dialect = provider->auth == AUTH_BY_DIALECT;
    if (provider->auth == AUTH_BEARER || by_dialect)
        offer_header(out, provider, SPAN("authorization"), "Bearer ", key);
    if (provider->auth == AUTH_X_API_KEY ||
        (by_dialect && endpoint_dialect(r->attempt.endpoint) == DIALECT_MESSAGES))
        offer_header(out, provider, SPAN("x-api-key"), "", key);
    if (provider->auth == AUTH_API_KEY) offer_header(out, provider, SPAN("api-key"), "", key);
}

static void write_headers(struct buffer *out, const struct request *r,
                          const struct provider *provider) {
    const struct http_request *http = conn_request(r->conn);
    bool same_dialect = r->attempt.endpoint == r->endpoint;
    bool to_messages = endpoint_dialect(r->attempt.endpoint) == DIALECT_MESSAGES;
    const char *of_dialect = !same_dialect ? ""
                             : to_messages ? FORWARDED_TO_MESSAGES
                                           : FORWARDED_TO_OPENAI;
    for (size_t i = 0; i < http->headers.count; i++) {
        spw_span name = header_name(&http->headers.items[i]),
                 value = header_value(&http->headers.items[i]);
        if (value.len && (span_in(name, FORWARDED) || span_in(name, of_dialect)))
            offer_header(out, provider, name, "", value);
    }
    if (!http_header(http, "user-agent").len)
        offer_header(out, provider, SPAN("user-agent"), "", SPAN("spillway/" SPW_VERSION));
    if (to_messages && !(same_dialect && http_header(http, "anthropic-version").len))
        offer_header(out, provider, SPAN("anthropic-version"), "", SPAN("2023-06-01"));
    offer_header(out, provider, SPAN("content-type"), "", SPAN("application/json"));
    offer_header(out, provider, SPAN("accept"), r->body.stream ? "text/event-stream, " : "",
                 SPAN("application/json"));
    put_header(out, SPAN("via"), "", span_of(r->gateway->via));
    write_key(out, r, provider);
    for (size_t i = 0; i < provider->header_count; i++)
        put_header(out, span_of(provider->headers[i].name), "",
                   span_of(provider->headers[i].value));
}

bool outbound_call(struct request *r, struct call_spec spec) {
    struct attempt *attempt = &r->attempt;
    const struct provider *provider = request_link(r, attempt->link)->provider;
    if (!fit_body(r)) return false;

    struct buffer url = {0}, headers = {0};
    write_url(&url, r, provider);
    write_headers(&headers, r, provider);
    spec.url = buffer_text(&url);
    spec.headers = buffer_span(&headers);
    spec.ca_file = provider->ca_file;
    spec.direct = provider->on_loopback;
    spec.connect_ms = provider->timeouts.connect_ms;
    spec.pieces = splice_pieces(&attempt->splice);
    spec.piece_count = splice_piece_count(&attempt->splice);
    if (!url.failed && !headers.failed) attempt->call = call_start(r->gateway->upstream, &spec);
    buffer_free(&url);
    buffer_free(&headers);
    return attempt->call != NULL;
}
