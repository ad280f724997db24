#include "gateway/request/causes.h"

#include "gateway/log/quotes.h"
#include "gateway/log/redact.h"

#include <stdlib.h>

void causes_init(struct causes *causes, const struct context *context, const spw_walk *walk) {
    causes->context = context;
    causes->walk = walk;
    causes->latest_link = causes->kept_link = -1;
    causes->kept.body.budget = &context->gateway->budget;
}

void causes_free(struct causes *causes) {
    buffer_free(&causes->kept.body);
    free(causes->of_link);
}

static void set_cause(struct causes *causes, int link, const struct cause *cause) {
    size_t count = (size_t)causes->context->route->config->link_count;
    if (!causes->of_link) causes->of_link = calloc(count, sizeof *causes->of_link);
    if (causes->of_link) causes->of_link[link] = *cause;
}

void causes_add_unfit(struct causes *causes, int link, const char *why) {
    struct cause cause = {0};
    snprintf(cause.message, sizeof cause.message, "%s", why);
    set_cause(causes, link, &cause);
}

static void fill_rejection(struct rejection *rejection, const struct causes *causes,
                           const struct attempt *attempt, const struct cause *cause, size_t most) {
    const struct verdict *verdict = &attempt->verdict;
    buffer_free(&rejection->body);

    rejection->cause = *cause;
    rejection->is_translated = attempt->answer.is_translated || attempt->request.dialect->hosted;
    if (verdict->is_whole && verdict->evidence.len <= most)
        redact(&rejection->body, verdict->evidence, causes->context->config);
}

static uint64_t rejection_key(const struct causes *causes, int link) {
    return causes->fingerprint ^ context_target(causes->context, link)->identity;
}

static void keep_rejection(struct causes *causes, const struct attempt *attempt,
                           const struct cause *cause) {
    int link = attempt->request.link, slot = causes->walk->visits[link].rejection;
    bool agent_can_act =
        cause->reason == SPW_REASON_CONTEXT_OVERFLOW || cause->reason == SPW_REASON_CONTENT_POLICY;
    if (causes->kept_link < 0 || agent_can_act) {
        fill_rejection(&causes->kept, causes, attempt, cause, SIZE_MAX);
        causes->kept_link = link;
    }
    if (slot < 0) return;
    struct rejection *stored =
        rejections_add(&causes->context->gateway->rejections, rejection_key(causes, link));
    if (stored) fill_rejection(stored, causes, attempt, cause, MAX_KEPT_BODY);
}

void causes_add_failure(struct causes *causes, const struct attempt *attempt, spw_change change) {
    const struct verdict *verdict = &attempt->verdict;
    int link = attempt->request.link;
    struct target *target = context_target(causes->context, link);
    struct cause cause = {verdict->judgement.reason, verdict->status, ""};
    spw_fault fault = spw_reason_fault(cause.reason);
    memcpy(cause.message, verdict->judgement.message, sizeof cause.message);
    set_cause(causes, link, &cause);
    if (fault == SPW_FAULT_REQUEST) keep_rejection(causes, attempt, &cause);

    if (verdict->evidence.len) hide_quotes(cause.message, &attempt->body->parsed);
    causes->latest_link = link;
    target->failed_ms = context_now(causes->context);
    causes->latest = target->latest_failure = cause;
    if (change.benched_ms)
        *target_cause(target, target_blamed_health(target, cause.reason, attempt->request.key)) =
            cause;
}

const struct rejection *causes_rejection(const struct causes *causes, int link) {
    if (link == causes->kept_link) return &causes->kept;
    if (causes->walk->visits[link].rejection < 0) return NULL;
    return rejections_find(&causes->context->gateway->rejections, rejection_key(causes, link));
}

const struct cause *causes_of_link(const struct causes *causes, int link) {
    spw_standing standing = causes->walk->visits[link].standing;
    if (standing == SPW_TRIED || standing == SPW_SKIPPED_UNFIT)
        return causes->of_link ? &causes->of_link[link] : NULL;
    if (standing == SPW_SKIPPED_BENCHED) {
        struct target *target = context_target(causes->context, link);
        const spw_health *obstacle =
            spw_target_obstacle(&target->core, context_now(causes->context));
        return obstacle ? target_cause(target, obstacle) : NULL;
    }
    const struct rejection *rejection = causes_rejection(causes, link);
    return rejection ? &rejection->cause : NULL;
}
