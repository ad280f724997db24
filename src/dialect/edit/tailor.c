#include "dialect/edit/tailor.h"

#include "dialect/edit/within.h"

bool fitting_uses(const struct fitting *fitting, enum quirk quirk) {
    if (!(fitting->tailoring.quirks & quirk)) return false;
    EACH_REPAIR (repair, &fitting->repairs)
        if (repair->kind == REPAIR_QUIRK && repair->amount == quirk)
            DROP(fitting->dropped, repair->name);
    return true;
}

static bool is_refused_seal(void *fitting, spw_span block) {
    uint64_t hash = repair_hash_value(block);
    EACH_REPAIR (repair, &((const struct fitting *)fitting)->repairs)
        if (repair->kind == REPAIR_SEAL && repair->value == hash) return true;
    return false;
}

/* A repair outranks the quirk that would undo it. */
static unsigned with_quirk(unsigned quirks, unsigned bit) {
    static const unsigned rivals[] = {QUIRK_MAX_TOKENS | QUIRK_MAX_COMPLETION_TOKENS,
                                      QUIRK_ADAPTIVE_THINKING | QUIRK_BUDGET_THINKING};
    for (size_t i = 0; i < COUNT_OF(rivals); i++)
        if (bit & rivals[i]) quirks &= ~rivals[i];
    return quirks | bit;
}

void fitting_prepare(struct fitting *fitting, const struct body *body) {
    unsigned *quirks = &fitting->tailoring.quirks;
    bool has_seals = false;
    EACH_REPAIR (repair, &fitting->repairs) {
        if (repair->kind == REPAIR_QUIRK) *quirks = with_quirk(*quirks, (unsigned)repair->amount);
        fitting->edits_within |= repair->kind == REPAIR_INNER_FIELD;
        has_seals |= repair->kind == REPAIR_SEAL;
    }
    *quirks &= fitting->dialect->editing.quirks;
    fitting->edits_within |= (*quirks & QUIRK_NO_LATE_SYSTEM) != 0;
    fitting->unsealing =
        seals_survey(body, fitting->dialect, has_seals ? is_refused_seal : NULL, fitting);
}

static void leave_out(struct outline *outline, const char *name, const struct fitting *fitting) {
    if (outline_remove(outline, name)) DROP(fitting->dropped, name);
}

static void rename_limit(struct outline *outline, const char *from, spw_span to_key, const char *to,
                         enum quirk quirk, const struct fitting *fitting) {
    struct member *member = outline_find(outline, from);
    if (!(fitting->tailoring.quirks & quirk)) return;
    if (member && fitting_uses(fitting, quirk) && !outline_find(outline, to)) {
        outline_remove(outline, to);
        member->key = to_key;
    }
    outline_remove(outline, from);
}

static void apply_quirks(struct outline *outline, const struct fitting *fitting) {
    static const char *const sampling[] = {"temperature", "top_p", "top_k"};
    unsigned quirks = fitting->tailoring.quirks;
    rename_limit(outline, "max_tokens", SPAN("\"max_completion_tokens\""), "max_completion_tokens",
                 QUIRK_MAX_COMPLETION_TOKENS, fitting);
    rename_limit(outline, "max_completion_tokens", SPAN("\"max_tokens\""), "max_tokens",
                 QUIRK_MAX_TOKENS, fitting);
    for (size_t i = 0; quirks & QUIRK_NO_SAMPLING && i < COUNT_OF(sampling); i++)
        leave_out(outline, sampling[i], fitting);
    if (quirks & QUIRK_NO_STORE) leave_out(outline, "store", fitting);
}

/* They come last in the body, and nothing but a cap or a repair changes them. */
static void apply_changes(struct outline *outline, const struct tailoring *tailoring) {
    for (size_t i = 0; i < tailoring->change_count; i++) {
        const struct field_change *change = &tailoring->changes[i];
        outline_remove(outline, change->name);
        if (change->value.ptr) outline_set_span(outline, change->key, change->value);
    }
}

/* Whether there was a limit above `most`. */
static bool cap_limit(struct outline *outline, int64_t most) {
    bool any = false;
    buffer_put_count(&outline->cap, (uint64_t)most);
    outline->members.bytes.failed |= outline->cap.failed;
    EACH_MEMBER (member, outline) {
        if (member->is_gone ||
            !span_in(json_inner(member->key),
                     "max_tokens|max_completion_tokens|max_output_tokens") ||
            spw_json_integer(member->value, 0) <= most)
            continue;
        member->value = buffer_span(&outline->cap);
        any = true;
    }
    return any;
}

static void apply_caps(struct outline *outline, const struct fitting *fitting) {
    int64_t most = fitting->tailoring.max_output_tokens;
    const struct repair *lowest = NULL;
    EACH_REPAIR (repair, &fitting->repairs) {
        if (repair->kind != REPAIR_LIMIT || (most && most <= repair->amount)) continue;
        lowest = repair;
        most = repair->amount;
    }
    if (most && cap_limit(outline, most) && lowest) DROP(fitting->dropped, lowest->name);
}

static void remove_refused(struct outline *outline, const struct repair *repair,
                           const struct fitting *fitting) {
    char outer[sizeof repair->name];
    memcpy(outer, repair->name, sizeof outer);
    char *inner = strchr(outer, '.');
    if (inner) *inner++ = '\0';
    EACH_MEMBER (member, outline) {
        if (member->is_gone || !spw_json_is(member->key, outer)) continue;
        spw_span value = inner ? spw_json_get(member->value, inner) : member->value;
        if (!value.ptr || (repair->value && repair->value != repair_hash_value(value))) continue;
        DROP(fitting->dropped, repair->name);
        member->is_gone = !inner;
        if (!inner) continue;
        outline_set_inner(outline, member->key, inner, NO_SPAN);
        return;
    }
}

/* Writing to the cache costs more than plain input, so only what will be sent again is marked: a
 * request with tools, or one that continues a conversation. */
static void mark_for_caching(struct outline *outline, const struct body *body,
                             const struct fitting *fitting) {
    unsigned caching = fitting->tailoring.caching_dialects;
    if (!caching || !(caching >> dialect_index(fitting->dialect) & 1)) return;
    bool goes_on = spw_json_filled(outline_value(outline, "tools"));
    spw_json_cursor messages =
        spw_json_open(outline_value(outline, fitting->dialect->editing.conversation));
    for (spw_span message, role; !goes_on && JSON_PICK_NEXT(&messages, &message, {"role", &role});)
        goes_on = spw_json_is(role, "assistant");
    if (goes_on &&
        !memmem(body->text.ptr, body->text.len, "\"cache_control\"", strlen("\"cache_control\"")))
        outline_set_span(outline, SPAN("\"cache_control\""), SPAN("{\"type\":\"ephemeral\"}"));
}

void tailor_outline(struct outline *outline, const struct body *body, const struct fitting *fitting,
                    struct budget *budget) {
    const struct dialect *dialect = fitting->dialect;
    const struct editing *editing = &dialect->editing;
    outline_read(outline, body, budget);
    struct member *model = outline_find(outline, "model");
    if (model) model->value = fitting->tailoring.model;
    if (!dialect->model_in_body && strchr(dialect->endpoints[fitting->purpose].path, '{'))
        outline_remove(outline, "model");
    if (!dialect->stream_in_body) outline_remove(outline, "stream");
    apply_quirks(outline, fitting);
    if (editing->choose_forms) editing->choose_forms(outline, fitting);
    mark_for_caching(outline, body, fitting);
    if (fitting->asks_for_usage) dialect->codec->ask_for_usage(outline);
    apply_changes(outline, &fitting->tailoring);
    apply_caps(outline, fitting);
    EACH_REPAIR (repair, &fitting->repairs)
        if (repair->kind == REPAIR_FIELD) remove_refused(outline, repair, fitting);
    if (editing->settle) editing->settle(outline, fitting);
}

static void splice_member(struct splice_walk *walk, const struct member *member,
                          const struct fitting *fitting) {
    const struct editing *editing = &fitting->dialect->editing;
    splice_keep_if(walk, span_between(member->old_key.ptr, span_end(member->old_value)),
                   !member->is_gone);
    if (member->is_gone) return;
    if (member->key.ptr != member->old_key.ptr)
        buffer_add(splice_replace(walk->splice, member->old_key), member->key);
    if (member->value.ptr != member->old_value.ptr)
        buffer_add(splice_replace(walk->splice, member->old_value), member->value);
    else if (json_is_array(member->value) && spw_json_is(member->key, editing->conversation))
        editing->edit_conversation(walk->splice, member->value, fitting);
    else if (fitting->edits_within && span_in(json_inner(member->key), LISTS_BESIDE_CONVERSATION))
        edit_within(walk->splice, member->value, fitting, false);
}

static bool needs_only_its_model(const struct fitting *fitting) {
    const struct dialect *dialect = fitting->dialect;
    const struct tailoring *tailoring = &fitting->tailoring;
    return dialect->model_in_body && dialect->stream_in_body && !tailoring->quirks &&
           !tailoring->change_count && !tailoring->max_output_tokens &&
           !tailoring->caching_dialects && !vector_count(&fitting->repairs.list) &&
           !fitting->unsealing.any && !fitting->effort && !fitting->asks_for_usage;
}

bool tailor(struct splice *splice, const struct body *body, const struct fitting *fitting) {
    splice->loans = body->loans;
    splice->loans_end = body->loans_end;
    if (needs_only_its_model(fitting)) {
        buffer_add(splice_replace(splice, body->model), fitting->tailoring.model);
        return splice_end(splice);
    }
    struct outline outline;
    struct splice_walk walk = splice_enter(splice, body->text);
    tailor_outline(&outline, body, fitting, splice->added.budget);
    bool is_whole = !outline.members.bytes.failed;
    EACH_MEMBER (member, &outline) {
        if (member->old_key.ptr) {
            splice_member(&walk, member, fitting);
            if (outline.last_mark.ptr && member->value.ptr == member->old_value.ptr &&
                !member->is_gone &&
                spw_json_is(member->key, fitting->dialect->editing.conversation))
                mark_last_block(splice, member->value, outline.last_mark);
        } else if (!member->is_gone) {
            struct buffer *out = splice_append(&walk);
            buffer_add(out, member->key);
            buffer_putc(out, ':');
            buffer_add(out, member->value);
        }
    }
    outline_free(&outline);
    return splice_end(splice) && is_whole;
}
