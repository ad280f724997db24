#include "gateway/request/upstream_request.h"

/* All other headers of a client stay here: any of them might hold its key. */
#define FORWARDED                                                                                  \
    "user-agent|http-referer|x-title|traceparent|tracestate|via|x-session-id|x-session-affinity|"  \
    "session-id|session_id|x-client-request-id"
#define KEY_PARAMETERS "key|api-key|api_key|apikey|access_token"

static bool is_known_refused(void *request, spw_span block) {
    const struct upstream_request *u = request;
    const struct target *target = context_target(u->context, u->link);
    uint64_t hash = gateway_hash(u->context->gateway, block, 0);
    for (size_t i = 0; i < REFUSED_SEALS; i++)
        if (target->refused_seals[i] == hash) return true;
    return false;
}

static bool is_any(void *context, spw_span block) {
    (void)context;
    return block.ptr != NULL;
}

bool upstream_request_learn_seal(const struct upstream_request *u, const spw_judgement *refusal) {
    if (refusal->reason != SPW_REASON_BAD_REQUEST || !seals_are_blamed(span_of(refusal->message)))
        return false;
    spw_span last = seals_survey(u->source, u->dialect, is_any, NULL).last_refused;
    if (!last.ptr || is_known_refused((void *)u, last)) return false;
    struct target *target = context_target(u->context, u->link);
    target->refused_seals[target->refused_seal_count++ % REFUSED_SEALS] =
        gateway_hash(u->context->gateway, last, 0);
    return true;
}

static unsigned quirks_to_apply(const struct upstream_request *u, unsigned quirks) {
    if (u->context->purpose == PURPOSE_EMBED) return 0;
    if (!u->draft) return quirks;
    /* A draft meets these already. Its earlier reasoning goes only to those who ask for it. */
    quirks &= ~(unsigned)(QUIRK_NO_DEVELOPER_ROLE | QUIRK_SHORT_CALL_IDS | QUIRK_PLAIN_MESSAGES);
    if (u->draft->has_reasoning && !(quirks & QUIRK_REASONING_CONTENT))
        quirks |= QUIRK_PLAIN_MESSAGES;
    return quirks;
}

bool upstream_request_build(struct upstream_request *u, const struct request_body *body, int link,
                            int key) {
    const struct context *context = body->context;
    const struct link *chosen = context_link(context, link);
    *u = (struct upstream_request){.context = context, .link = link, .key = key};
    u->dialect = provider_dialect(chosen->provider, context->dialect, context->purpose);
    u->draft = request_body_draft(body, u->dialect);
    u->source = u->draft ? &u->draft->body : &body->parsed;
    if (u->draft) u->dropped = u->draft->report.dropped;

    struct fitting fitting = {chosen->tailoring, u->dialect, .dropped = &u->dropped};
    fitting.tailoring.quirks = quirks_to_apply(u, chosen->tailoring.quirks);
    bool has_refused = context_target(context, link)->refused_seal_count > 0;
    fitting.unsealing =
        seals_survey(u->source, u->dialect, has_refused ? is_known_refused : NULL, u);
    splice_begin(&u->splice, u->source->text, &context->gateway->budget);
    return tailor(&u->splice, u->source, &fitting);
}

void upstream_request_release(struct upstream_request *u) {
    splice_free(&u->splice);
    u->source = NULL;
}

static bool has_parameter(spw_span query, spw_span name) {
    while (query.len) {
        spw_span parameter = span_cut(&query, '&');
        if (span_equal(span_cut(&parameter, '='), name)) return true;
    }
    return false;
}

static void add_parameter(struct buffer *url, spw_span parameter) {
    buffer_putc(url, span_find(buffer_span(url), SPAN("?")) ? '&' : '?');
    buffer_add(url, parameter);
}

static void write_url(struct buffer *url, const struct upstream_request *u,
                      const struct link *link) {
    const struct provider *provider = link->provider;
    buffer_puts(url, provider->homes[dialect_index(u->dialect)]);
    endpoint_write_path(url, &u->dialect->endpoints[u->context->purpose], link->model,
                        u->context->stream);
    if (provider->query[0]) add_parameter(url, span_of(provider->query));
    for (spw_span rest = u->draft ? NO_SPAN : u->context->http->query; rest.len;) {
        spw_span parameter = span_cut(&rest, '&'), value = parameter, name = span_cut(&value, '=');
        if (name.len && !span_in(name, KEY_PARAMETERS) &&
            !has_parameter(span_of(provider->query), name))
            add_parameter(url, parameter);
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

static void write_key(struct buffer *out, const struct upstream_request *u,
                      const struct provider *provider) {
    if (!provider->key_count) return;
    spw_span key = span_of(provider->keys[u->key]);
    if (provider->auth == AUTH_BEARER || provider->auth == AUTH_BY_DIALECT)
        offer_header(out, provider, SPAN("authorization"), "Bearer ", key);
    if (provider->auth == AUTH_BY_DIALECT && u->dialect->key_header)
        offer_header(out, provider, span_of(u->dialect->key_header), "", key);
    if (provider->auth == AUTH_X_API_KEY) offer_header(out, provider, SPAN("x-api-key"), "", key);
    if (provider->auth == AUTH_API_KEY) offer_header(out, provider, SPAN("api-key"), "", key);
}

static void write_headers(struct buffer *out, const struct upstream_request *u,
                          const struct provider *provider) {
    const struct http_request *http = u->context->http;
    const struct dialect *dialect = u->dialect;
    const char *of_dialect = u->draft ? "" : dialect->own_headers;
    for (size_t i = 0; i < http->headers.count; i++) {
        spw_span name = header_name(&http->headers.items[i]);
        spw_span value = header_value(&http->headers.items[i]);
        if (value.len && (span_in(name, FORWARDED) || span_in(name, of_dialect)))
            offer_header(out, provider, name, "", value);
    }
    if (!http_header(http, "user-agent").len)
        offer_header(out, provider, SPAN("user-agent"), "", SPAN("spillway/" SPW_VERSION));
    if (dialect->version_header && (u->draft || !http_header(http, dialect->version_header).len))
        offer_header(out, provider, span_of(dialect->version_header), "",
                     span_of(dialect->usual_version));
    offer_header(out, provider, SPAN("content-type"), "", SPAN("application/json"));
    if (u->context->stream)
        offer_header(out, provider, SPAN("accept"), dialect->framing->content_type,
                     SPAN(", application/json"));
    else
        offer_header(out, provider, SPAN("accept"), "", SPAN("application/json"));
    put_header(out, SPAN("via"), "", span_of(u->context->gateway->via));
    write_key(out, u, provider);
    for (size_t i = 0; i < provider->header_count; i++)
        put_header(out, span_of(provider->headers[i].name), "",
                   span_of(provider->headers[i].value));
}

struct call *upstream_request_send(const struct upstream_request *u, struct call_spec spec) {
    const struct link *link = context_link(u->context, u->link);
    struct buffer url = {0}, headers = {0};
    write_url(&url, u, link);
    write_headers(&headers, u, link->provider);
    spec.url = buffer_text(&url);
    spec.headers = buffer_span(&headers);
    spec.ca_file = link->provider->ca_file;
    spec.direct = link->provider->on_loopback;
    spec.connect_ms = link->timeouts.connect_ms;
    spec.pieces = u->splice.pieces.items;
    spec.piece_count = vector_count(&u->splice.pieces);
    struct call *call = NULL;
    if (!url.failed && !headers.failed) call = call_start(u->context->gateway->upstream, &spec);
    buffer_free(&url);
    buffer_free(&headers);
    return call;
}
