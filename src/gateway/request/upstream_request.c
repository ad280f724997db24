#include "gateway/request/upstream_request.h"

#include "auth/sigv4.h"

/* All other headers of a client stay here: any of them might hold its key. */
#define FORWARDED                                                                                  \
    "user-agent|http-referer|x-title|traceparent|tracestate|via|x-session-id|x-session-affinity|"  \
    "session-id|session_id|x-client-request-id"
#define KEY_PARAMETERS "key|api-key|api_key|apikey|access_token"

static struct tailoring tailoring_to_apply(const struct upstream_request *u,
                                           struct tailoring tailoring) {
    if (u->context->purpose != PURPOSE_ANSWER) tailoring.caching_dialects = 0;
    if (u->context->purpose == PURPOSE_EMBED) tailoring.quirks = 0;
    if (!u->draft) return tailoring;
    /* A draft meets these already. Its earlier reasoning goes only to those who ask for it. */
    tailoring.quirks &=
        ~(unsigned)(QUIRK_NO_DEVELOPER_ROLE | QUIRK_SHORT_CALL_IDS | QUIRK_PLAIN_MESSAGES);
    if (u->draft->has_reasoning) tailoring.quirks |= QUIRK_PLAIN_MESSAGES;
    return tailoring;
}

static bool is_known_beta(spw_span flag, const char *known) {
    for (spw_span rest = span_of(known); rest.len;) {
        spw_span start = span_cut(&rest, '|');
        if (span_equal(span_first(flag, start.len), start)) return true;
    }
    return !known;
}

/* Takes out the flags that `repair` names, which may be NULL, and those that the dialect lacks. */
static void sift_betas(struct upstream_request *u, const struct repair *repair) {
    bool all_go = repair && repair->value == repair_hash_value(buffer_span(&u->betas));
    struct buffer kept = {0};
    for (spw_span rest = buffer_span(&u->betas); rest.len;) {
        spw_span flag = span_cut(&rest, ',');
        if (repair && (all_go || span_is(span_trim(flag), repair->name)))
            DROP(&u->dropped, repair->name);
        else if (!is_known_beta(span_trim(flag), u->dialect->known_betas))
            dropped_add(&u->dropped, span_trim(flag));
        else
            buffer_printf(&kept, "%s%.*s", kept.len ? "," : "", SPAN_ARG(flag));
    }
    buffer_free(&u->betas);
    u->betas = kept;
}

/* Each repair sees the flags that the earlier ones have left. */
static void choose_betas(struct upstream_request *u) {
    spw_headers headers = u->context->http->headers;
    for (size_t i = 0; !u->draft && u->dialect->beta_header && i < headers.count; i++) {
        if (!span_is_nocase(header_name(&headers.items[i]), u->dialect->beta_header)) continue;
        if (u->betas.len) buffer_putc(&u->betas, ',');
        buffer_add(&u->betas, header_value(&headers.items[i]));
    }
    if (u->dialect->known_betas) sift_betas(u, NULL);
    EACH_REPAIR (repair, &u->fitting.repairs)
        if (repair->kind == REPAIR_BETA) sift_betas(u, repair);
    u->fitting.betas = buffer_span(&u->betas);
}

bool upstream_request_build(struct upstream_request *u, const struct request_body *body, int link,
                            int key) {
    const struct context *context = body->context;
    *u = (struct upstream_request){.context = context, .link = link, .key = key};
    u->dialect = dialects[body->dialect_of[link]];
    u->draft = request_body_draft(body, u->dialect);
    u->source = u->draft ? &u->draft->body : &body->parsed;
    if (u->draft) u->dropped = u->draft->report.dropped;

    struct repairs repairs = plan_repairs(context, &body->mending, link);
    if (vector_count(&repairs.list))
        plan_dialect(context, &body->parsed, link, &repairs, &u->dropped);
    for (size_t i = vector_count(&repairs.list); i-- > 0;)
        if (repairs.list.items[i].dialect != u->dialect) vector_remove(&repairs.list, i);
    u->fitting =
        (struct fitting){tailoring_to_apply(u, context_link(context, link)->tailoring), u->dialect,
                         &u->dropped, .repairs = repairs, .purpose = context->purpose};
    if (u->dialect->hosted == context->dialect)
        u->fitting.version = http_header(context->http, context->dialect->version_header);
    if (u->draft && u->dialect->editing.choose_forms) {
        u->fitting.effort = u->draft->effort;
        u->fitting.effort_field = u->draft->effort_field;
    }
    const struct codec *codec = u->dialect->codec;
    u->fitting.asks_for_usage = context->stream && context_link(context, link)->price.is_known &&
                                codec->wants_usage && !codec->wants_usage(u->source);
    fitting_prepare(&u->fitting, u->source);
    choose_betas(u);
    splice_begin(&u->splice, u->source->text, &context->gateway->budget);
    return tailor(&u->splice, u->source, &u->fitting) && !repairs.list.bytes.failed;
}

void upstream_request_diagnose(const struct upstream_request *u, int status,
                               const spw_finding *finding, struct repairs *found) {
    const struct link *link = context_link(u->context, u->link);
    struct refused_request refused = {u->source, &u->fitting, buffer_span(&u->betas),
                                      .is_translated = u->draft != NULL};
    for (size_t i = 0; u->context->purpose == PURPOSE_ANSWER && i < DIALECT_COUNT; i++)
        if (link_speaks(link, i) && dialects[i] != u->dialect) refused.other_dialects |= 1U << i;
    if (link->repairs && u->context->purpose != PURPOSE_EMBED)
        diagnose(found, &refused, status, finding);
}

void upstream_request_release(struct upstream_request *u) {
    splice_free(&u->splice);
    vector_free(&u->fitting.repairs.list);
    buffer_free(&u->betas);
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
    dialect_write_path(url, u->dialect, u->context->purpose, link->model, u->context->stream);
    spw_span own_query =
        span_of(u->context->stream ? u->dialect->endpoints[u->context->purpose].stream_path : NULL);
    span_cut(&own_query, '?');
    if (provider->query[0]) add_parameter(url, span_of(provider->query));
    for (spw_span rest = u->draft || u->dialect->hosted ? NO_SPAN : u->context->http->query;
         rest.len;) {
        spw_span parameter = span_cut(&rest, '&'), value = parameter, name = span_cut(&value, '=');
        if (name.len && !span_in(name, KEY_PARAMETERS) &&
            !has_parameter(span_of(provider->query), name) && !has_parameter(own_query, name))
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

static void write_key(struct buffer *out, const struct upstream_request *u, spw_span key,
                      spw_span url) {
    const struct provider *provider = context_link(u->context, u->link)->provider;
    if (provider->auth == AUTH_SIGV4)
        sigv4_sign(out, &(struct signing){key, provider->region, provider->preset, url,
                                          u->splice.pieces.items, vector_count(&u->splice.pieces),
                                          unix_now_ms()});
    if (provider->auth == AUTH_BEARER ||
        (provider->auth == AUTH_BY_DIALECT && !u->dialect->refuses_bearer))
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
        if (value.len && (span_in(name, FORWARDED) || span_in(name, of_dialect)) &&
            !span_is_nocase(name, dialect->beta_header))
            offer_header(out, provider, name, "", value);
    }
    if (u->betas.len)
        offer_header(out, provider, span_of(dialect->beta_header), "", buffer_span(&u->betas));
    if (!http_header(http, "user-agent").len)
        offer_header(out, provider, SPAN("user-agent"), "", SPAN("spillway/" SPW_VERSION));
    if (dialect->version_header && (u->draft || !http_header(http, dialect->version_header).len))
        offer_header(out, provider, span_of(dialect->version_header), "",
                     span_of(dialect->usual_version));
    offer_header(out, provider, SPAN("content-type"), "", SPAN("application/json"));
    if (u->context->stream && !dialect->hosted)
        offer_header(out, provider, SPAN("accept"), dialect->framing->content_type,
                     SPAN(", application/json"));
    else
        offer_header(out, provider, SPAN("accept"), "", SPAN("application/json"));
    put_header(out, SPAN("via"), "", span_of(u->context->gateway->via));

    for (size_t i = 0; i < provider->header_count; i++)
        put_header(out, span_of(provider->headers[i].name), "",
                   span_of(provider->headers[i].value));
}

struct call *upstream_request_send(const struct upstream_request *u, spw_span key,
                                   struct call_spec spec) {
    const struct link *link = context_link(u->context, u->link);
    struct buffer url = {0}, headers = {0};
    write_url(&url, u, link);
    write_headers(&headers, u, link->provider);
    if (key.len) write_key(&headers, u, key, buffer_span(&url));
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
