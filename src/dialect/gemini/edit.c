/* Fitting a request that is Gemini's already: its signatures, its ids and its output limit. */
#include "base/json_write.h"
#include "dialect/gemini/gemini.h"

static void remove_id(struct splice *splice, spw_span object, const struct fitting *fitting) {
    spw_json_cursor members = spw_json_open(object);
    struct splice_walk walk = splice_enter(splice, object);
    for (spw_span key, value; spw_json_member(&members, &key, &value);)
        splice_keep_if(&walk, span_between(key.ptr, span_end(value)),
                       !json_key_is(key, "id") || !fitting_uses(fitting, QUIRK_NO_CALL_IDS));
}

/* Gemini signs only the first of parallel calls. Returns whether the part is a call. */
static bool edit_part(struct splice *splice, spw_span part, bool is_first_call,
                      const struct fitting *fitting) {
    spw_json_cursor members = spw_json_open(part);
    struct splice_walk walk = splice_enter(splice, part);
    bool is_call = false, is_signed = false;
    for (spw_span key, value; spw_json_member(&members, &key, &value);) {
        spw_span name = json_inner(key);
        splice_keep(&walk, span_between(key.ptr, span_end(value)));
        is_call |= span_in(name, "functionCall|function_call");
        if (span_starts(name, "function")) remove_id(splice, value, fitting);
        if (!span_in(name, "thoughtSignature|thought_signature")) continue;
        is_signed = true;
        if (!span_starts(json_inner(value), CARRIER_IN_BASE64) &&
            !fitting_uses(fitting, QUIRK_FOREIGN_SIGNATURES))
            continue;
        buffer_puts(splice_replace(splice, value), FOREIGN_SIGNATURE);
        DROP(fitting->dropped, "thought_signature");
    }
    if (is_call && is_first_call && !is_signed && fitting_uses(fitting, QUIRK_FOREIGN_SIGNATURES))
        buffer_puts(splice_append(&walk), "\"thoughtSignature\":" FOREIGN_SIGNATURE);
    return is_call;
}

void gemini_edit_conversation(struct splice *splice, spw_span list, const struct fitting *fitting) {
    if (!fitting->tailoring.quirks &&
        !memmem(list.ptr, list.len, CARRIER_IN_BASE64, strlen(CARRIER_IN_BASE64)))
        return;
    spw_json_cursor contents = spw_json_open(list);
    for (spw_span content, parts; JSON_PICK_NEXT(&contents, &content, {"parts", &parts});) {
        spw_json_cursor cursor = spw_json_open(parts);
        bool has_call = false;
        for (spw_span part; spw_json_element(&cursor, &part);)
            has_call |= edit_part(splice, part, !has_call, fitting);
    }
}

static void cap_limit(struct outline *outline, int64_t most) {
    static const char *const names[] = {"maxOutputTokens", "max_output_tokens"};
    const struct member *config = outline_find(outline, "generationConfig");
    if (!config) config = outline_find(outline, "generation_config");
    for (size_t i = 0; config && i < COUNT_OF(names); i++)
        if (spw_json_integer(spw_json_get(config->value, names[i]), 0) > most)
            outline_set_inner(outline, config->key, names[i], buffer_span(&outline->cap));
}

void gemini_settle(struct outline *outline, const struct fitting *fitting) {
    if (fitting->tailoring.max_output_tokens)
        cap_limit(outline, fitting->tailoring.max_output_tokens);
    /* A count may wrap a whole request, which names the model again. */
    const struct member *wrapped = outline_find(outline, "generateContentRequest");
    if (!wrapped) return;
    struct buffer model = {0};
    buffer_printf(&model, "\"models/%.*s\"", SPAN_ARG(json_inner(fitting->tailoring.model)));
    outline_set_inner(outline, wrapped->key, "model", buffer_span(&model));
    outline->members.bytes.failed |= model.failed;
    buffer_free(&model);
}
