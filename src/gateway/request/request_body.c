#include "gateway/request/request_body.h"

#include <assert.h>
#include <stdlib.h>

static spw_fit unfit(char *why, const char *format, ...) PRINTF_LIKE(2, 3);
static spw_fit unfit(char *why, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, SPW_MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    return SPW_UNFIT;
}

static spw_fit lack_room(struct request_body *body, char *why) {
    body->lacked_room = true;
    return unfit(why, NO_ROOM);
}

size_t request_body_held(const struct request_body *body) {
    size_t held = body->bytes.capacity + body->memo.capacity;
    for (size_t i = 0; body->translation && i < CLIENT_DIALECT_COUNT; i++)
        held += body->translation->drafts[i].text.capacity;
    return held;
}

static spw_fit fit_translated(struct request_body *body, const struct dialect *dialect,
                              struct waker *waker, char *why) {
    struct budget *budget = &body->context->gateway->budget;
    if (!body->translation) body->translation = calloc(1, sizeof *body->translation);
    if (!body->translation) return lack_room(body, why);
    const struct draft *draft = translation_draft(body->translation, dialect);
    /* Its size is not known until it is made, so each try that fails asks for more room. */
    while (!draft->made) {
        size_t size = (body->bytes.len / 32 + 1024) << 2 * body->failed_drafts;
        if (!budget_allows(&(struct budget){.limit = budget->limit}, body->bytes.len + size, size))
            return body->failed_drafts
                       ? lack_room(body, why)
                       : unfit(why, "the request is too large to translate within limits.memory");
        if (!waker_claim(waker, size, request_body_held(body))) return SPW_FIT_UNKNOWN;
        if (!translate(body->translation, &body->parsed, body->context->dialect, dialect, budget))
            body->failed_drafts++;
    }
    return draft->report.problem[0] ? unfit(why, "%s", draft->report.problem) : SPW_FITS;
}

spw_fit request_body_fit(struct request_body *body, int link, struct waker *waker,
                         char why[SPW_MESSAGE_SIZE]) {
    const struct context *context = body->context;
    const struct link *asked = context_link(context, link), *first = asked;
    for (int i = 0; i < context->chain.core.link_count; i++)
        if (context->chain.stages[i].place == 0) first = context_link(context, i);
    assert(body->bytes.len);
    struct repairs repairs = plan_repairs(context, &body->mending, link);
    const struct dialect *dialect = plan_dialect(context, &body->parsed, link, &repairs, NULL);
    vector_free(&repairs.list);
    bool lacks_count = context->purpose == PURPOSE_COUNT_TOKENS &&
                       context_now(context) < context_target(context, link)->lacks_count_until_ms;
    if (!dialect || lacks_count)
        return unfit(why, "it has no %s", context->dialect->endpoints[context->purpose].path);
    if (context->purpose == PURPOSE_EMBED && !context->route->config->mix_embeddings &&
        strcmp(asked->model, first->model) != 0)
        return unfit(why, "its vectors would not mix with those of %s (see mix_embeddings)",
                     first->model);
    body->dialect_of[link] = (uint8_t)dialect_index(dialect);
    if (context->purpose != PURPOSE_ANSWER || dialect->codec == context->dialect->codec)
        return SPW_FITS;
    spw_fit fit = fit_translated(body, dialect, waker, why);
    if (fit != SPW_UNFIT || !link_speaks(asked, dialect_index(context->dialect))) return fit;
    /* What cannot be translated is better sent as it is than not at all. */
    body->dialect_of[link] = (uint8_t)dialect_index(context->dialect);
    return SPW_FITS;
}

bool request_body_speaks(struct request_body *body, const struct dialect *dialect,
                         struct waker *waker) {
    char why[SPW_MESSAGE_SIZE];
    return dialect->codec == body->context->dialect->codec ||
           fit_translated(body, dialect, waker, why) == SPW_FITS;
}

void request_body_mend(struct request_body *body, int link, const struct repairs *repairs) {
    struct mending *mending = &body->mending;
    if (mending->link != link) vector_free(&mending->made.list);
    mending->link = link;
    EACH_REPAIR (repair, repairs) {
        vector_push(&mending->made.list, *repair);
        if (repair->kind == REPAIR_DIALECT) body->dialect_of[link] = (uint8_t)repair->amount;
    }
}

const struct draft *request_body_draft(const struct request_body *body,
                                       const struct dialect *dialect) {
    const struct context *context = body->context;
    if (context->purpose != PURPOSE_ANSWER || dialect->codec == context->dialect->codec)
        return NULL;
    assert(body->translation && translation_draft(body->translation, dialect)->made);
    return translation_draft(body->translation, dialect);
}

const char *request_body_malformed_field(const struct request_body *body) {
    for (size_t i = 0; body->translation && i < CLIENT_DIALECT_COUNT; i++) {
        const char *param = body->translation->drafts[i].report.param;
        if (param[0]) return param;
    }
    return NULL;
}

uint64_t request_body_fingerprint(const struct request_body *body) {
    const struct context *context = body->context;
    const struct gateway *gateway = context->gateway;
    assert(body->bytes.len);
    /* A reload may have changed `set` or `drop`. */
    uint64_t hash = gateway_hash(gateway, body->parsed.text, context->route->serial);
    hash = gateway_hash(gateway, context->http->path, hash);
    hash = gateway_hash(gateway, context->http->query, hash);
    for (spw_span names = span_of(context->dialect->own_headers); names.len;)
        hash = gateway_hash(gateway,
                            spw_header_value(context->http->headers, span_cut(&names, '|')), hash);
    return hash;
}

void request_body_release(struct request_body *body) {
    buffer_free(&body->bytes);
    buffer_free(&body->memo);
    body->parsed = (struct body){0};
    if (body->translation) translation_free_drafts(body->translation);
}

void request_body_free(struct request_body *body) {
    request_body_release(body);
    if (body->translation) translation_free(body->translation);
    free(body->translation);
    vector_free(&body->mending.made.list);
}
