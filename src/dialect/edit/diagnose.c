#include "dialect/edit/diagnose.h"

#include "dialect/edit/refusal.h"
#include "dialect/edit/within.h"

#include <stdio.h>

#define MAX_NAMES 48
#define MAX_FOUND 8
#define LEAST_ROOM 1024 /* with less left for the answer, the agent had better compact */

/* Without these the answer would be to another question. */
#define ESSENTIAL                                                                                  \
    "model|stream|messages|input|system|instructions|tools|tool_choice|functions|function_call|"   \
    "response_format|output_format|format|n|stop|stop_sequences|previous_response_id|"             \
    "conversation|prompt|"                                                                         \
    "modalities|audio|container|mcp_servers|background|type|budget_tokens|"                        \
    "anthropic_version|anthropic_beta|contents|systemInstruction|system_instruction|toolConfig|"   \
    "tool_config|"                                                                                 \
    "cachedContent|cached_content|responseSchema|response_schema|responseJsonSchema|response_"     \
    "json_schema|"                                                                                 \
    "responseMimeType|response_mime_type|stopSequences|candidateCount|candidate_count|"            \
    "responseModalities|response_modalities"
#define ESSENTIAL_WITHIN                                                                           \
    "role|content|text|type|name|id|tool_calls|tool_call_id|function|custom|arguments|"            \
    "input|output|call_id|tool_use_id|source|image_url|url|data|file|file_data|file_id|file_url|"  \
    "filename|"                                                                                    \
    "parameters|input_schema|description|thinking|signature|summary|encrypted_content|format|"     \
    "tools|"                                                                                       \
    "namespace|refusal|input_audio|function_call|audio|"                                           \
    "parts|functionDeclarations|function_declarations|googleSearch|codeExecution|urlContext"
#define COMMON_TYPES                                                                               \
    "text|function|message|input_text|output_text|function_call|function_call_output|"             \
    "tool_use|tool_result|image|image_url|input_image"

/* The sense in which a field is named. */
#define UNKNOWN                                                                                    \
    "unknown|unrecogni|unsupported|not supported|not support|doesnt support|not permitted|not "    \
    "allowed|"                                                                                     \
    "unexpected|extra |additional propert|deprecated|not available|not accept|no longer|not a "    \
    "valid param|"                                                                                 \
    "invalid param|not recogni|not implemented|not enabled|forbidden|cannot find field|no "        \
    "such|不支持|未知"
#define OF_VALUE                                                                                   \
    "value|must|should|range|between|only|at least|at most|less than|greater|maximum|minimum|"     \
    "too |type error|invalid type|one of|variant|exceed|范围"
#define OF_COMPANY "when |unless|both|without|requires|together|combin|if |same time|同时"
#define MISSING "missing|required|must be passed|must be provided|must include"
#define OUTPUT_LIMIT                                                                               \
    "max tokens|max completion tokens|max output tokens|max new tokens|output token|"              \
    "maximum tokens|completion tokens|in the completion|in the output|for the completion|output "  \
    "length"

struct names_seen {
    spw_span items[MAX_NAMES];
    size_t count;
};

struct diagnosis {
    const struct refused_request *request;
    const struct dialect *dialect;
    struct refusal refusal;
    struct outline outline;
    struct repairs *found;
    size_t found_before;
    /* What its messages and tools hold. */
    struct names_seen optional_keys, rare_types;
    bool has_late_system, has_developer;
};

static bool says(const struct diagnosis *d, const char *phrases) {
    return refusal_says(&d->refusal, phrases);
}
static size_t found_count(const struct diagnosis *d) {
    return vector_count(&d->found->list) - d->found_before;
}

static bool is_plain(spw_span name) {
    for (size_t i = 0; i < name.len; i++)
        if (!is_alnum(name.ptr[i]) && name.ptr[i] != '_' && name.ptr[i] != '-' &&
            name.ptr[i] != '.' && name.ptr[i] != '=')
            return false;
    return name.len > 0;
}

/* False if it has been made already, and so is not what the refusal is about. */
static bool propose(struct diagnosis *d, struct repair repair, spw_span name) {
    if (!is_plain(name) || name.len >= sizeof repair.name || found_count(d) == MAX_FOUND)
        return false;
    memcpy(repair.name, name.ptr, name.len);
    repair.dialect = d->dialect;
    EACH_REPAIR (made, &d->request->fitting->repairs)
        if (repair_hash(made) == repair_hash(&repair)) return false;
    vector_push(&d->found->list, repair);
    return true;
}

static bool propose_quirk(struct diagnosis *d, enum quirk quirk, const char *name,
                          enum reach reach) {
    bool is_new =
        d->dialect->editing.quirks & quirk && !(d->request->fitting->tailoring.quirks & quirk);
    return is_new &&
           propose(d, (struct repair){REPAIR_QUIRK, reach, .amount = quirk}, span_of(name));
}

static void see(struct names_seen *seen, spw_span name) {
    for (size_t i = 0; i < seen->count; i++)
        if (span_equal(seen->items[i], name)) return;
    if (seen->count < MAX_NAMES && name.len) seen->items[seen->count++] = name;
}

static void survey(struct diagnosis *d, spw_span value, bool is_late, int depth) {
    spw_json_cursor cursor = spw_json_open(depth > MAX_NESTING ? NO_SPAN : value);
    spw_span key, inner;
    for (; spw_json_element(&cursor, &inner); is_late = true) survey(d, inner, is_late, depth + 1);
    while (spw_json_member(&cursor, &key, &inner)) {
        spw_span name = json_inner(key);
        if (span_is(name, "role")) {
            d->has_late_system |= is_late && is_system_role(inner);
            d->has_developer |= spw_json_is(inner, "developer");
        } else if (span_is(name, "type")) {
            if (!span_in(json_inner(inner), COMMON_TYPES)) see(&d->rare_types, json_inner(inner));
        } else if (span_in(name, NESTING_MEMBERS)) {
            survey(d, inner, false, depth + 1);
        } else if (!span_in(name, ESSENTIAL_WITHIN)) {
            see(&d->optional_keys, name);
        }
    }
}

static bool lower_limit(struct diagnosis *d, bool is_lasting) {
    const struct member *limit = outline_limit(&d->outline);
    int64_t sent = limit ? spw_json_integer(limit->value, 0) : 0;
    if (!sent || !(says(d, OUTPUT_LIMIT) || refusal_names(&d->refusal, json_inner(limit->key))))
        return false;
    bool is_of_window =
        says(d, "context|input|prompt|max model len|total tokens") && !says(d, "input should");
    struct repair repair = {REPAIR_LIMIT,
                            .reach = is_lasting && !is_of_window ? REACH_ALL : REACH_REQUEST};
    repair.amount = is_of_window ? refusal_room_left(&d->refusal, sent)
                                 : refusal_stated_limit(&d->refusal, sent);
    return repair.amount >= (repair.reach == REACH_ALL ? 1 : LEAST_ROOM) &&
           propose(d, repair, json_inner(limit->key));
}

static bool rename_limit(struct diagnosis *d) {
    if (!says(d, UNKNOWN)) return false;
    if (outline_find(&d->outline, "max_tokens") && refusal_names(&d->refusal, SPAN("max_tokens")))
        return propose_quirk(d, QUIRK_MAX_COMPLETION_TOKENS, "max_tokens", REACH_ALL);
    return outline_find(&d->outline, "max_completion_tokens") &&
           refusal_names(&d->refusal, SPAN("max_completion_tokens")) &&
           propose_quirk(d, QUIRK_MAX_TOKENS, "max_completion_tokens", REACH_ALL);
}

/* The one that the refusal points to, or else the first. */
static int other_dialect(const struct diagnosis *d, bool must_be_named) {
    int other = -1;
    for (int i = DIALECT_COUNT - 1; i >= 0; i--) {
        if (!(d->request->other_dialects >> i & 1)) continue;
        char api[32];
        snprintf(api, sizeof api, "%s api", dialects[i]->name);
        spw_span path = span_of(dialects[i]->endpoints[PURPOSE_ANSWER].path);
        if (span_find(d->refusal.whole, path) || says(d, api)) return i;
        if (!must_be_named) other = i;
    }
    return other;
}

/* `trigger` is the name that a request must hold for this to be needed; absent if all need it. */
static bool propose_dialect(struct diagnosis *d, int other, spw_span trigger) {
    struct repair repair = {REPAIR_DIALECT, .value = trigger.ptr != NULL, .amount = other};
    return other >= 0 && propose(d, repair, span_or(trigger, span_of(d->dialect->name)));
}

static bool change_endpoint(struct diagnosis *d, int status) {
    spw_span path = span_of(d->dialect->endpoints[PURPOSE_ANSWER].path);
    bool is_absent = (status == 404 || status == 405 || status == 501) &&
                     !says(d, "model|deployment|function|item|response with|support");
    bool is_refused = (span_find(d->refusal.whole, path) || says(d, "endpoint |api ")) &&
                      says(d, "not supported|unsupported|not support|not accessible|not a "
                              "chat|only supported|invalid url");
    bool is_for_tools = outline_find(&d->outline, "tools") && says(d, "tool");
    bool is_named = span_find(d->refusal.whole, path) || says(d, "endpoint ");
    return propose_dialect(d, other_dialect(d, !is_absent && !(is_refused && is_named)),
                           is_for_tools ? SPAN("tools") : NO_SPAN);
}

static bool is_any(void *context, spw_span block) {
    (void)context;
    return block.ptr != NULL;
}

static bool unseal(struct diagnosis *d) {
    if (says(d, "thought signature") && !d->dialect->editing.survey_seals)
        return (says(d, MISSING) &&
                propose_quirk(d, QUIRK_THOUGHT_SIGNATURES, "thought_signature", REACH_ALL)) ||
               propose_quirk(d, QUIRK_FOREIGN_SIGNATURES, "thought_signature", REACH_CONVERSATION);
    if (says(d, "reasoning content") && says(d, MISSING))
        return propose_quirk(d, QUIRK_REASONING_CONTENT, "reasoning_content", REACH_ALL);
    if (!says(d, "signature|encrypted|redacted thinking|thinking block|rs |reasoning item") ||
        refusal_names(&d->refusal, SPAN("include")))
        return false;
    spw_span last = seals_survey(d->request->body, d->dialect, is_any, NULL).last_refused;
    return last.ptr && propose(d, (struct repair){REPAIR_SEAL, .value = repair_hash_value(last)},
                               SPAN("reasoning"));
}

/* What only some of a cloud's models refuse. */
static bool suit_cloud(struct diagnosis *d) {
    if (says(d, "anthropic version|api version") && d->request->fitting->version.len)
        return propose_quirk(d, QUIRK_CLOUD_VERSION, "anthropic_version", REACH_ALL);
    return says(d, "unknown name id ") && propose_quirk(d, QUIRK_NO_CALL_IDS, "id", REACH_ALL);
}

static bool change_thinking(struct diagnosis *d) {
    spw_span type = spw_json_get(outline_value(&d->outline, "thinking"), "type");
    /* A form that is our own doing has no other left to try. */
    EACH_REPAIR (made, &d->request->fitting->repairs)
        if (made->kind == REPAIR_QUIRK &&
            made->amount & (QUIRK_ADAPTIVE_THINKING | QUIRK_BUDGET_THINKING))
            return false;
    bool names_form = span_has_any(d->refusal.whole, "daptive|thinking.type");
    if (spw_json_is(type, "adaptive"))
        return (names_form || (says(d, "thinking") && says(d, "enabled "))) &&
               propose_quirk(d, QUIRK_BUDGET_THINKING, "thinking", REACH_ALL);
    return spw_json_is(type, "enabled") && names_form &&
           propose_quirk(d, QUIRK_ADAPTIVE_THINKING, "thinking", REACH_ALL);
}

static bool leave_out_betas(struct diagnosis *d) {
    for (spw_span rest = d->request->betas; rest.len;) {
        spw_span flag = span_trim(span_cut(&rest, ','));
        if (flag.len && span_find(d->refusal.whole, flag))
            propose(d, (struct repair){.kind = REPAIR_BETA}, flag);
    }
    if (found_count(d) || !d->request->betas.len || !says(d, "beta ")) return found_count(d);
    return propose(d, (struct repair){REPAIR_BETA, .value = repair_hash_value(d->request->betas)},
                   span_of(d->dialect->beta_header));
}

struct suspect {
    char path[64];
    spw_span value;
    size_t place; /* in the refusal */
};

struct suspects {
    struct suspect items[MAX_FOUND];
    size_t count;
};

static void suspect(struct suspects *suspects, spw_span outer, spw_span inner, spw_span value,
                    size_t place) {
    if (place == SIZE_MAX || suspects->count == MAX_FOUND ||
        outer.len + inner.len + 2 > sizeof suspects->items->path)
        return;
    struct suspect *next = &suspects->items[suspects->count++];
    *next = (struct suspect){.value = value, .place = place};
    snprintf(next->path, sizeof next->path, "%.*s%s%.*s", SPAN_ARG(outer), inner.len ? "." : "",
             SPAN_ARG(inner));
}

/* By its name, or by a word that is its value or in its list. */
static size_t place_of(const struct diagnosis *d, spw_span name, spw_span value) {
    size_t place = refusal_place_of(&d->refusal, name);
    spw_json_cursor items = spw_json_open(value);
    spw_span item = value;
    int tries = 0;
    do {
        if (place == SIZE_MAX && json_inner(item).len >= 4 && refusal_quotes(&d->refusal, item))
            place = SIZE_MAX - 1;
    } while (tries++ < MAX_FOUND && spw_json_element(&items, &item));
    return place;
}

static void suspect_member(const struct diagnosis *d, const struct member *member,
                           struct suspects *suspects) {
    spw_span name = json_inner(member->key), key, value;
    spw_json_cursor inner = spw_json_open(member->value);
    size_t before = suspects->count;
    /* These are the client's own words, not fields. */
    bool has_fields = !span_ends_nocase(name, "metadata") && !span_is(name, "logit_bias");
    for (int i = 0; has_fields && i < MAX_NAMES && spw_json_member(&inner, &key, &value); i++)
        if (!span_in(json_inner(key), ESSENTIAL) && !json_is_null(value)) {
            char path[128];
            snprintf(path, sizeof path, "%.*s.%.*s", SPAN_ARG(name), SPAN_ARG(json_inner(key)));
            size_t place = refusal_place_of(&d->refusal, span_of(path));
            suspect(suspects, name, json_inner(key), value,
                    place != SIZE_MAX ? place : place_of(d, json_inner(key), value));
        }
    if (suspects->count == before && !spw_json_get(member->value, "format").ptr &&
        !span_starts(name, "generation"))
        suspect(suspects, name, NO_SPAN, member->value, place_of(d, name, member->value));
}

static bool is_optional(const struct diagnosis *d, const struct member *member) {
    spw_span name = json_inner(member->key);
    if (member->is_gone || span_in(name, ESSENTIAL)) return false;
    if (span_is(name, "user")) return !says(d, "role");
    /* An answer without its limit could cost anything, so only a limit that is none goes. */
    return member != outline_limit(&d->outline) ||
           (!d->dialect->editing.needs_limit &&
            (spw_json_integer(member->value, 0) <= 0 || (says(d, UNKNOWN) && !says(d, OF_VALUE))));
}

static void find_suspects(const struct diagnosis *d, struct suspects *suspects) {
    if (refusal_points_at(&d->refusal, d->dialect->editing.conversation)) return;
    int looked = 0;
    EACH_MEMBER (member, &d->outline)
        if (looked++ < 2 * MAX_NAMES && is_optional(d, member)) suspect_member(d, member, suspects);
    /* A server may speak of its own feature, not of the field that asks for it. */
    static const char *const asking[] = {"reasoning_effort", "reasoning", "thinking"};
    for (size_t i = 0; !suspects->count && i < COUNT_OF(asking); i++)
        if (outline_find(&d->outline, asking[i]) && says(d, "thinking |reasoning |think |effort") &&
            says(d, UNKNOWN) && !says(d, "reasoning content|reasoning details"))
            suspect(suspects, span_of(asking[i]), NO_SPAN, outline_value(&d->outline, asking[i]),
                    0);
}

static bool names_company(const struct diagnosis *d) {
    static const char *const company[] = {"tools", "tool_choice", "response_format", "stream", "n"};
    for (size_t i = 0; i < COUNT_OF(company); i++)
        if (refusal_names(&d->refusal, span_of(company[i]))) return true;
    return says(d, OF_COMPANY);
}

/* Only a field that is refused as such goes from everyone's requests. A refused value goes where it
 * recurs, and a field that is refused in some company goes from that conversation alone. */
static bool leave_out_fields(struct diagnosis *d) {
    struct suspects suspects = {0};
    find_suspects(d, &suspects);
    bool is_in_company = names_company(d) ||
                         (suspects.count > 1 && says(d, "with ") && !says(d, "with this|with the"));
    const struct suspect *first = suspects.items;
    for (size_t i = 1; i < suspects.count; i++)
        if (suspects.items[i].place < first->place) first = &suspects.items[i];
    for (const struct suspect *s = suspects.items; s < suspects.items + suspects.count; s++) {
        bool is_as_such = says(d, UNKNOWN) && !says(d, OF_VALUE) &&
                          !refusal_quotes(&d->refusal, s->value) && s->place != SIZE_MAX - 1;
        struct repair repair = {REPAIR_FIELD, is_in_company ? REACH_CONVERSATION : REACH_ALL,
                                .value =
                                    is_as_such && !is_in_company ? 0 : repair_hash_value(s->value)};
        if (s == first || !is_in_company) propose(d, repair, span_of(s->path));
    }
    return found_count(d);
}

static bool leave_out_within(struct diagnosis *d) {
    bool is_as_such = says(d, UNKNOWN) && !says(d, OF_VALUE) && !says(d, OF_COMPANY);
    for (size_t i = 0; i < d->optional_keys.count && !says(d, MISSING); i++)
        if (refusal_names(&d->refusal, d->optional_keys.items[i]))
            propose(d,
                    (struct repair){.kind = REPAIR_INNER_FIELD,
                                    .reach = is_as_such ? REACH_ALL : REACH_CONVERSATION},
                    d->optional_keys.items[i]);
    return found_count(d);
}

static bool recast_roles(struct diagnosis *d) {
    if (d->has_developer && says(d, "developer") &&
        propose_quirk(d, QUIRK_NO_DEVELOPER_ROLE, "developer", REACH_ALL))
        return true;
    if (d->has_late_system && says(d, "system |developer|role") &&
        propose_quirk(d, QUIRK_NO_LATE_SYSTEM, "system", REACH_ALL))
        return true;
    return d->has_developer && says(d, "role") &&
           propose_quirk(d, QUIRK_NO_DEVELOPER_ROLE, "developer", REACH_ALL);
}

/* A translation has none of the client's extensions. */
static bool translate_extensions(struct diagnosis *d) {
    for (size_t i = 0; !d->request->is_translated && i < d->rare_types.count; i++)
        if (refusal_names(&d->refusal, d->rare_types.items[i]))
            return propose_dialect(d, other_dialect(d, false), d->rare_types.items[i]);
    return false;
}

static void mend_request(struct diagnosis *d, int status) {
    const struct editing *editing = &d->dialect->editing;
    if (suit_cloud(d) || change_endpoint(d, status) || unseal(d) || change_thinking(d) ||
        leave_out_betas(d) || lower_limit(d, true) || rename_limit(d))
        return;
    survey(d, outline_value(&d->outline, editing->conversation), editing->has_system_field, 0);
    survey(d, outline_value(&d->outline, "tools"), false, 0);
    survey(d, outline_value(&d->outline, "system"), false, 0);
    bool has_top_level = leave_out_fields(d);
    if (!has_top_level && translate_extensions(d)) return;
    if (!leave_out_within(d)) recast_roles(d);
}

void diagnose(struct repairs *found, const struct refused_request *request, int status,
              const spw_finding *finding) {
    spw_reason reason = finding->judgement.reason;
    struct dropped unused = {0};
    struct fitting fitting = *request->fitting;
    struct diagnosis d = {request, fitting.dialect, .found = found,
                          .found_before = vector_count(&found->list)};
    fitting.dropped = &unused;
    refusal_read(&d.refusal, &finding->evidence);
    tailor_outline(&d.outline, request->body, &fitting, found->list.bytes.budget);
    if (finding->is_of_request || reason == SPW_REASON_CONTEXT_OVERFLOW)
        lower_limit(&d, false);
    else if (reason == SPW_REASON_BAD_REQUEST)
        mend_request(&d, status);
    else if (reason == SPW_REASON_MODEL_NOT_FOUND || status == 405 || status == 501)
        change_endpoint(&d, status);
    outline_free(&d.outline);
}
