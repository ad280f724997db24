#include "gateway/request/plan.h"

#include <stdio.h>

struct repairs plan_repairs(const struct context *context, const struct mending *mending,
                            int link) {
    struct repairs repairs = {0};
    if (!context_link(context, link)->repairs) return repairs;
    lessons_recall(&context_target(context, link)->lessons, context_caller(context), &repairs);
    if (mending->link == link)
        buffer_add(&repairs.list.bytes, buffer_span(&mending->made.list.bytes));
    return repairs;
}

static bool is_avoided(enum avoidance avoidance, const struct body *body, bool is_clients) {
    if (avoidance == AVOID_NEVER || avoidance == AVOID_ALWAYS) return avoidance;
    /* A conversation that is translated anyway stays in one dialect, and so keeps its reasoning. */
    if (!is_clients) return true;
    spw_span effort = body_field(body, "reasoning_effort");
    return spw_json_filled(body_field(body, "tools")) &&
           (avoidance == AVOID_WITH_TOOLS || (effort.ptr && !spw_json_is(effort, "none")));
}

static const struct dialect *usual_dialect(const struct context *context, const struct body *body,
                                           const struct link *link) {
    const struct dialect *order[DIALECT_COUNT + 2] = {context->dialect, link->first_dialect};
    memcpy(order + 2, dialects, sizeof dialects);
    spw_shape wanted = context->dialect->endpoints[context->purpose].shape;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        size_t index = dialect_index(order[i]);
        if (!link_speaks(link, index)) continue;
        if (context->purpose == PURPOSE_ANSWER
                ? !is_avoided(link->avoid[index], body, order[i] == context->dialect)
                : order[i]->endpoints[context->purpose].shape == wanted)
            return order[i];
    }
    return context->purpose == PURPOSE_ANSWER ? link->first_dialect : NULL;
}

static bool is_called_for(const struct repair *repair, const struct body *body) {
    char quoted[sizeof repair->name + 2];
    size_t length = (size_t)snprintf(quoted, sizeof quoted, "\"%s\"", repair->name);
    return !repair->value || memmem(body->text.ptr, body->text.len, quoted, length);
}

const struct dialect *plan_dialect(const struct context *context, const struct body *body, int link,
                                   const struct repairs *repairs, struct dropped *dropped) {
    const struct link *chosen = context_link(context, link);
    const struct dialect *dialect = usual_dialect(context, body, chosen);
    EACH_REPAIR (repair, repairs) {
        if (repair->kind != REPAIR_DIALECT || repair->dialect != dialect ||
            !link_speaks(chosen, (size_t)repair->amount) || !is_called_for(repair, body))
            continue;
        if (dropped) DROP(dropped, dialect->name);
        dialect = dialects[repair->amount];
    }
    return dialect;
}

bool mending_teach(const struct mending *mending, const struct context *context, int link) {
    if (mending->link != link || !vector_count(&mending->made.list)) return false;
    EACH_REPAIR (repair, &mending->made)
        lessons_learn(&context_target(context, link)->lessons, repair, context_caller(context));
    return true;
}
