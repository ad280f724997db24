/* Claude is told to think in one of two forms: with a budget, or adaptively with an effort. */
#include "dialect/messages/messages.h"

#define LEAST_BUDGET 1024
#define THINKING SPAN("\"thinking\"")
#define OUTPUT_CONFIG SPAN("\"output_config\"")

static int64_t within_limit(int64_t budget, int64_t max_tokens) {
    if (budget > max_tokens / 2) budget = max_tokens / 2;
    return budget < LEAST_BUDGET ? 0 : budget;
}

int64_t thinking_budget(enum effort effort, int64_t max_tokens) {
    static const int64_t budgets[] = {[EFFORT_MINIMAL] = LEAST_BUDGET, 2048, 8192, 16000};
    return within_limit(budgets[effort], max_tokens);
}

static int64_t limit_of(const struct outline *outline) {
    return spw_json_integer(outline_value(outline, "max_tokens"), INT64_MAX);
}

static spw_span stated_effort(const struct outline *outline) {
    return spw_json_get(outline_value(outline, "output_config"), "effort");
}

static void set_budget(struct outline *outline, int64_t budget, const struct fitting *fitting) {
    struct buffer thinking = {0};
    if (!budget) {
        outline_remove(outline, "thinking");
        DROP(fitting->dropped, "thinking");
        return;
    }
    buffer_printf(&thinking, "{\"type\":\"enabled\",\"budget_tokens\":%lld}", (long long)budget);
    outline_set(outline, THINKING, &thinking);
}

static void make_adaptive(struct outline *outline, spw_span budget, const struct fitting *fitting) {
    static const char *const names[] = {
        [EFFORT_MINIMAL] = "\"low\"", "\"low\"", "\"medium\"", "\"high\""};
    enum effort effort = fitting->effort > EFFORT_NONE
                             ? fitting->effort
                             : effort_of_budget(spw_json_integer(budget, 0));
    if (budget.ptr)
        outline_set_span(outline, THINKING,
                         SPAN("{\"type\":\"adaptive\",\"display\":\"summarized\"}"));
    if (!stated_effort(outline).ptr)
        outline_set_inner(outline, OUTPUT_CONFIG, "effort", span_of(names[effort]));
}

void messages_choose_thinking(struct outline *outline, const struct fitting *fitting) {
    spw_span type, budget;
    JSON_PICK(outline_value(outline, "thinking"), {"type", &type}, {"budget_tokens", &budget});
    bool has_effort = fitting->effort > EFFORT_NONE;
    if ((budget.ptr || has_effort) && fitting_uses(fitting, QUIRK_ADAPTIVE_THINKING)) {
        make_adaptive(outline, budget, fitting);
    } else if (has_effort && !budget.ptr) {
        DROP(fitting->dropped, fitting->effort_field);
    } else if (spw_json_is(type, "adaptive") && fitting_uses(fitting, QUIRK_BUDGET_THINKING)) {
        enum effort effort = effort_named(json_inner(stated_effort(outline)));
        if (effort) outline_set_inner(outline, OUTPUT_CONFIG, "effort", NO_SPAN);
        set_budget(outline, thinking_budget(effort ? effort : EFFORT_HIGH, limit_of(outline)),
                   fitting);
    }
    if (fitting->unsealing.stops_thinking &&
        !spw_json_is(spw_json_get(outline_value(outline, "thinking"), "type"), "adaptive"))
        set_budget(outline, 0, fitting);
}

static bool was_changed(const struct outline *outline, const char *name) {
    EACH_MEMBER (member, outline)
        if (spw_json_is(member->key, name) &&
            (member->is_gone || member->value.ptr != member->old_value.ptr))
            return true;
    return false;
}

/* What our own edits have left at odds. A client's mistakes are for the provider to name. */
void messages_settle_thinking(struct outline *outline, const struct fitting *fitting) {
    int64_t budget =
        spw_json_integer(spw_json_get(outline_value(outline, "thinking"), "budget_tokens"), 0);
    if (budget >= limit_of(outline) && was_changed(outline, "max_tokens"))
        set_budget(outline, within_limit(budget, limit_of(outline)), fitting);
    bool clears_thinking =
        span_has_any(outline_value(outline, "context_management"), "clear_thinking");
    if (clears_thinking && !outline_find(outline, "thinking") && was_changed(outline, "thinking")) {
        outline_remove(outline, "context_management");
        DROP(fitting->dropped, "context_management");
    }
}
