#include "dialect/edit/tailor.h"

#include "dialect/neutral/prompt.h"

struct job {
    struct splice *splice;
    const struct body *body;
    const struct fitting *fitting;
    unsigned quirks;
    enum effort effort; /* that of a thinking budget which is being replaced */
};

static bool is_changed(const struct job *job, spw_span key) {
    const struct tailoring *tailoring = &job->fitting->tailoring;
    for (size_t i = 0; i < tailoring->change_count; i++)
        if (spw_json_is(key, tailoring->changes[i].name)) return true;
    return false;
}

/* The key that this provider knows the output limit by, if `key` is the other one. */
static spw_span renamed(const struct job *job, spw_span key) {
    if (job->quirks & QUIRK_MAX_COMPLETION_TOKENS && spw_json_is(key, "max_tokens"))
        return SPAN("\"max_completion_tokens\"");
    if (job->quirks & QUIRK_MAX_TOKENS && spw_json_is(key, "max_completion_tokens"))
        return SPAN("\"max_tokens\"");
    return NO_SPAN;
}

static bool is_refused(const struct job *job, spw_span key) {
    return (job->quirks & QUIRK_NO_SAMPLING &&
            span_in(json_inner(key), "temperature|top_p|top_k")) ||
           (job->quirks & QUIRK_NO_STORE && spw_json_is(key, "store")) ||
           (job->fitting->unsealing.stops_thinking && !job->effort && spw_json_is(key, "thinking"));
}

/* A dialect may carry these in its path. */
static bool is_elsewhere(const struct job *job, spw_span key) {
    const struct dialect *dialect = job->fitting->dialect;
    return (!dialect->model_in_body && spw_json_is(key, "model")) ||
           (!dialect->stream_in_body && spw_json_is(key, "stream"));
}

static void add_effort(struct job *job, spw_span config) {
    if (!json_is_object(config) || spw_json_get(config, "effort").ptr) return;
    buffer_printf(splice_replace(job->splice, (spw_span){config.ptr + 1, 0}), "\"effort\":\"%s\"%s",
                  effort_name(job->effort), spw_json_filled(config) ? "," : "");
}

static void tailor_value(struct job *job, spw_span key, spw_span value) {
    const struct fitting *fitting = job->fitting;
    const struct editing *editing = &fitting->dialect->editing;
    if (value.ptr == job->body->model.ptr) {
        buffer_add(splice_replace(job->splice, value), fitting->tailoring.model);
    } else if (json_is_array(value) && spw_json_is(key, editing->conversation)) {
        editing->edit_conversation(job->splice, value, fitting);
    } else if (job->effort && spw_json_is(key, "thinking")) {
        buffer_puts(splice_replace(job->splice, value),
                    "{\"type\":\"adaptive\",\"display\":\"summarized\"}");
    } else if (job->effort && spw_json_is(key, "output_config")) {
        add_effort(job, value);
    }
}

static void append_changes(const struct job *job, struct splice_walk *walk) {
    const struct tailoring *tailoring = &job->fitting->tailoring;
    for (size_t i = 0; i < tailoring->change_count; i++) {
        const struct field_change *change = &tailoring->changes[i];
        if (!change->value.ptr) continue;
        struct buffer *out = splice_append(walk);
        json_put_text(out, NULL, change->name);
        buffer_putc(out, ':');
        buffer_add(out, change->value);
    }
}

static void tailor_members(struct job *job) {
    struct splice_walk walk = splice_enter(job->splice, job->body->text);
    spw_json_cursor members = body_members(job->body);
    bool has_output_config = is_changed(job, SPAN("\"output_config\""));
    bool has_both_limits = job->quirks & (QUIRK_MAX_TOKENS | QUIRK_MAX_COMPLETION_TOKENS) &&
                           body_field(job->body, "max_tokens").ptr &&
                           body_field(job->body, "max_completion_tokens").ptr;
    for (spw_span key, value; spw_json_member(&members, &key, &value);) {
        spw_span member = span_between(key.ptr, span_end(value)), new_key = renamed(job, key);
        bool refused = is_refused(job, key);
        if (refused) dropped_add(job->fitting->dropped, json_inner(key));
        if (refused || is_changed(job, key) || is_elsewhere(job, key) ||
            (new_key.ptr && (has_both_limits || is_changed(job, new_key)))) {
            splice_remove(&walk, member);
            continue;
        }
        splice_keep(&walk, member);
        if (new_key.ptr) buffer_add(splice_replace(job->splice, key), new_key);
        has_output_config |= spw_json_is(key, "output_config");
        tailor_value(job, key, value);
    }
    if (job->effort && !has_output_config)
        buffer_printf(splice_append(&walk), "\"output_config\":{\"effort\":\"%s\"}",
                      effort_name(job->effort));
    const char *added = job->fitting->dialect->added_members;
    if (added) buffer_puts(splice_append(&walk), added);
    append_changes(job, &walk);
}

bool tailor(struct splice *splice, const struct body *body, const struct fitting *fitting) {
    const struct dialect *dialect = fitting->dialect;
    unsigned quirks = fitting->tailoring.quirks & dialect->editing.quirks;
    struct job job = {splice, body, fitting, quirks, EFFORT_UNSAID};
    if (quirks & QUIRK_ADAPTIVE_THINKING) {
        spw_span budget = spw_json_get(body_field(body, "thinking"), "budget_tokens");
        if (budget.ptr) job.effort = effort_of_budget(spw_json_integer(budget, 0));
    }
    bool is_usual = dialect->model_in_body && dialect->stream_in_body && !dialect->added_members;
    if (quirks || fitting->tailoring.change_count || fitting->unsealing.any || !is_usual)
        tailor_members(&job);
    else
        buffer_add(splice_replace(splice, body->model), fitting->tailoring.model);
    return splice_end(splice);
}
