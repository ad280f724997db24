/* Whether a link can take the request, and the body that it gets. */
#include "dialect/edit/tailor.h"
#include "gateway/request/request.h"

#include <stdlib.h>

/* The client's own dialect is preferred. */
static enum endpoint endpoint_for(const struct request *r, const struct provider *provider) {
    return provider->urls[r->endpoint] || r->endpoint >= ENDPOINT_EMBEDDINGS
               ? r->endpoint
               : (enum endpoint)provider->first_dialect;
}

static spw_fit lack_room(struct request *r, int link) {
    r->lacked_room = true;
    return record_unfit(r, link, NO_ROOM);
}

static spw_fit fit_translated(struct request *r, int link, enum dialect dialect) {
    struct budget *budget = &r->gateway->budget;
    if (!r->translation) r->translation = calloc(1, sizeof *r->translation);
    if (!r->translation) return lack_room(r, link);
    const struct draft *draft = &r->translation->drafts[dialect];
    if (!draft->made) {
        if (r->body.text.len + draft_size(&r->body) > budget->limit)
            return record_unfit(r, link,
                                "the request is too large to translate within limits.memory");
        if (!request_claim(r, draft_size(&r->body))) return SPW_FIT_UNKNOWN;
        if (!translate(r->translation, &r->body, request_dialect(r), dialect, budget))
            return lack_room(r, link);
    }
    return draft->report.problem[0] ? record_unfit(r, link, "%s", draft->report.problem) : SPW_FITS;
}

spw_fit fit_link(void *request, int link) {
    struct request *r = request;
    const struct link *first = request_link(r, 0), *asked = request_link(r, link);
    enum endpoint endpoint = endpoint_for(r, asked->provider);
    if (endpoint != r->endpoint) return fit_translated(r, link, endpoint_dialect(endpoint));
    if (!asked->provider->urls[endpoint] ||
        (endpoint == ENDPOINT_COUNT_TOKENS &&
         request_now(r) < r->route->targets[link]->lacks_count_until_ms))
        return record_unfit(r, link, "it has no %s", endpoint_path(endpoint));
    if (endpoint == ENDPOINT_EMBEDDINGS && !r->route->config->mix_embeddings &&
        strcmp(asked->model, first->model) != 0)
        return record_unfit(r, link,
                            "its vectors would not mix with those of %s (see mix_embeddings)",
                            first->model);
    return SPW_FITS;
}

static const struct draft *draft_of(const struct request *r) {
    return r->attempt.endpoint == r->endpoint ? NULL : &r->translation->drafts[r->attempt.endpoint];
}

static bool is_known_refused(void *request, spw_span block) {
    const struct request *r = request;
    const struct target *target = r->route->targets[r->attempt.link];
    uint64_t hash = gateway_hash(r->gateway, block, 0);
    for (size_t i = 0; i < REFUSED_SEALS; i++)
        if (target->refused_seals[i] == hash) return true;
    return false;
}

bool fit_body(struct request *r) {
    struct attempt *attempt = &r->attempt;
    const struct link *link = request_link(r, attempt->link);
    attempt->endpoint = endpoint_for(r, link->provider);
    const struct draft *draft = draft_of(r);
    const struct body *body = draft ? &draft->body : &r->body;
    struct fitting fitting = {link->tailoring, endpoint_dialect(attempt->endpoint),
                              .dropped = &attempt->dropped};
    unsigned *quirks = &fitting.tailoring.quirks;
    if (r->endpoint == ENDPOINT_EMBEDDINGS) *quirks = 0;
    if (draft) {
        attempt->dropped = draft->report.dropped;
        /* A draft meets these already. Its earlier reasoning goes only to those who ask for it. */
        *quirks &=
            ~(unsigned)(QUIRK_NO_DEVELOPER_ROLE | QUIRK_SHORT_CALL_IDS | QUIRK_PLAIN_MESSAGES);
        if (draft->has_reasoning && !(*quirks & QUIRK_REASONING_CONTENT))
            *quirks |= QUIRK_PLAIN_MESSAGES;
    }
    bool has_refused = r->route->targets[attempt->link]->refused_seal_count > 0;
    fitting.unsealing =
        seals_survey(body, fitting.dialect, has_refused ? is_known_refused : NULL, r);
    splice_begin(&attempt->splice, body->text, &r->gateway->budget);
    return tailor(&attempt->splice, body, &fitting);
}

static bool is_any(void *context, spw_span block) {
    (void)context;
    return block.ptr != NULL;
}

bool fit_learn_from_refusal(struct request *r) {
    const struct attempt *attempt = &r->attempt;
    struct target *target = r->route->targets[attempt->link];
    if (attempt->judgement.reason != SPW_REASON_BAD_REQUEST || r->committed ||
        r->unsealed_links >> attempt->link & 1 ||
        !seals_are_blamed(span_of(attempt->judgement.message)))
        return false;
    const struct body *body = draft_of(r) ? &draft_of(r)->body : &r->body;
    spw_span last =
        seals_survey(body, endpoint_dialect(attempt->endpoint), is_any, NULL).last_refused;
    if (!last.ptr || is_known_refused(r, last)) return false;
    target->refused_seals[target->refused_seal_count++ % REFUSED_SEALS] =
        gateway_hash(r->gateway, last, 0);
    r->unsealed_links |= UINT32_C(1) << attempt->link;
    return true;
}
