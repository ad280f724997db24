/* What some providers demand of Chat's messages. */
#include "dialect/chat/chat.h"
#include "dialect/neutral/names.h"

/* What Gemini takes in place of a signature, for a call that another model made. */
#define FOREIGN_SIGNATURE                                                                          \
    "\"extra_content\":{\"google\":{\"thought_signature\":\"skip_thought_signature_validator\"}}"
#define MESSAGE_QUIRKS                                                                             \
    (QUIRK_NO_DEVELOPER_ROLE | QUIRK_SHORT_CALL_IDS | QUIRK_NINE_CHAR_CALL_IDS |                   \
     QUIRK_THOUGHT_SIGNATURES | QUIRK_REASONING_CONTENT | QUIRK_PLAIN_MESSAGES)
#define STANDARD_KEYS "role|content|name|tool_calls|tool_call_id|id|type|function|custom"

static bool is_nine_alphanumerics(spw_span id) {
    size_t length = 0;
    while (length < id.len && is_alnum(id.ptr[length])) length++;
    return id.len == 9 && length == 9;
}

static void tailor_id(struct splice *splice, spw_span value, unsigned quirks) {
    spw_span id = json_inner(value);
    if (!id.ptr) return;
    if (quirks & QUIRK_NINE_CHAR_CALL_IDS) {
        if (!is_nine_alphanumerics(id)) put_hash(splice_replace(splice, id), name_hash(id, 0), 9);
    } else if (quirks & QUIRK_SHORT_CALL_IDS && id.len > LONGEST_CALL_ID) {
        write_call_id(splice_replace(splice, id), id, 0);
    }
}

/* Removes the member if it is one that this provider refuses, and else keeps it. */
static bool keep_member(struct splice_walk *walk, spw_span key, spw_span value,
                        const struct fitting *fitting) {
    unsigned quirks = fitting->tailoring.quirks;
    bool kept = !(quirks & QUIRK_PLAIN_MESSAGES) || span_in(json_inner(key), STANDARD_KEYS) ||
                (quirks & QUIRK_REASONING_CONTENT &&
                 span_in(json_inner(key), "reasoning_content|reasoning")) ||
                (quirks & QUIRK_THOUGHT_SIGNATURES && spw_json_is(key, "extra_content"));
    splice_keep_if(walk, span_between(key.ptr, span_end(value)), kept);
    if (!kept && spw_json_filled(value)) dropped_add(fitting->dropped, json_inner(key));
    return kept;
}

static void tailor_calls(struct splice *splice, spw_span list, const struct fitting *fitting) {
    unsigned quirks = fitting->tailoring.quirks;
    spw_json_cursor calls = spw_json_open(list), members;
    /* Gemini signs only the first of parallel calls. */
    for (bool needs_signature = quirks & QUIRK_THOUGHT_SIGNATURES;
         spw_json_enter(&calls, &members) && members.closer == '}'; needs_signature = false) {
        struct splice_walk walk = splice_enter(splice, (spw_span){members.at - 1, 1});
        for (spw_span key, value; spw_json_member(&members, &key, &value);) {
            if (!keep_member(&walk, key, value, fitting)) continue;
            if (json_key_is(key, "id")) tailor_id(splice, value, quirks);
            if (json_key_is(key, "extra_content")) needs_signature = false;
        }
        if (needs_signature) buffer_puts(splice_append(&walk), FOREIGN_SIGNATURE);
        spw_json_leave(&calls, &members);
    }
}

static void tailor_message(struct splice *splice, spw_json_cursor *members,
                           const struct fitting *fitting) {
    unsigned quirks = fitting->tailoring.quirks;
    struct splice_walk walk = splice_enter(splice, (spw_span){members->at - 1, 1});
    bool needs_reasoning = quirks & QUIRK_REASONING_CONTENT, is_assistant = false;
    for (spw_span key, value; spw_json_member(members, &key, &value);) {
        if (!keep_member(&walk, key, value, fitting)) continue;
        if (json_key_is(key, "role")) {
            is_assistant = spw_json_is(value, "assistant");
            if (quirks & QUIRK_NO_DEVELOPER_ROLE && spw_json_is(value, "developer"))
                buffer_puts(splice_replace(splice, value), "\"system\"");
        } else if (json_key_is(key, "tool_call_id")) {
            tailor_id(splice, value, quirks);
        } else if (json_key_is(key, "tool_calls")) {
            tailor_calls(splice, value, fitting);
        } else if (needs_reasoning && json_key_is(key, "reasoning_content")) {
            if (json_is_null(value)) buffer_puts(splice_replace(splice, value), "\"\"");
            needs_reasoning = false;
        }
    }
    if (needs_reasoning && is_assistant)
        buffer_puts(splice_append(&walk), "\"reasoning_content\":\"\"");
}

void chat_edit_conversation(struct splice *splice, spw_span list, const struct fitting *fitting) {
    if (!(fitting->tailoring.quirks & MESSAGE_QUIRKS)) return;
    spw_json_cursor messages = spw_json_open(list), members;
    while (spw_json_enter(&messages, &members) && members.closer == '}') {
        tailor_message(splice, &members, fitting);
        spw_json_leave(&messages, &members);
    }
}
