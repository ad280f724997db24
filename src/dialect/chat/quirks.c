/* What some providers demand of Chat's messages. */
#include "dialect/chat/chat.h"
#include "dialect/edit/within.h"
#include "dialect/neutral/names.h"

/* What Gemini takes in place of a signature, for a call that another model made. */
#define FOREIGN_SIGNATURE                                                                          \
    "\"extra_content\":{\"google\":{\"thought_signature\":\"skip_thought_signature_validator\"}}"
#define MESSAGE_QUIRKS                                                                             \
    (QUIRK_NO_DEVELOPER_ROLE | QUIRK_SHORT_CALL_IDS | QUIRK_NINE_CHAR_CALL_IDS |                   \
     QUIRK_THOUGHT_SIGNATURES | QUIRK_REASONING_CONTENT | QUIRK_PLAIN_MESSAGES |                   \
     QUIRK_FOREIGN_SIGNATURES)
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

static bool is_refused(spw_span key, const struct fitting *fitting) {
    unsigned quirks = fitting->tailoring.quirks;
    if (json_key_is(key, "extra_content") &&
        quirks & (QUIRK_THOUGHT_SIGNATURES | QUIRK_FOREIGN_SIGNATURES))
        return fitting_uses(fitting, QUIRK_FOREIGN_SIGNATURES);
    return quirks & QUIRK_PLAIN_MESSAGES && !span_in(json_inner(key), STANDARD_KEYS) &&
           !(quirks & QUIRK_REASONING_CONTENT &&
             span_in(json_inner(key), "reasoning_content|reasoning"));
}

/* Removes the member if it is one that this provider refuses. */
static bool remove_if_refused(struct splice_walk *walk, spw_span key, spw_span value,
                              const struct fitting *fitting) {
    if (!is_refused(key, fitting)) return false;
    splice_remove(walk, span_between(key.ptr, span_end(value)));
    if (spw_json_filled(value)) dropped_add(fitting->dropped, json_inner(key));
    return true;
}

static void tailor_calls(struct splice *splice, spw_span list, const struct fitting *fitting) {
    unsigned quirks = fitting->tailoring.quirks;
    spw_json_cursor calls = spw_json_open(list), members;
    /* Gemini signs only the first of parallel calls. */
    for (bool needs_signature = true; spw_json_enter(&calls, &members) && members.closer == '}';
         needs_signature = false) {
        struct splice_walk walk = splice_enter(splice, (spw_span){members.at - 1, 1});
        for (spw_span key, value; spw_json_member(&members, &key, &value);) {
            if (remove_if_refused(&walk, key, value, fitting)) continue;
            edit_member(&walk, key, value, fitting, false);
            if (json_key_is(key, "id")) tailor_id(splice, value, quirks);
            if (json_key_is(key, "extra_content")) needs_signature = false;
        }
        if (needs_signature && (fitting_uses(fitting, QUIRK_THOUGHT_SIGNATURES) ||
                                fitting_uses(fitting, QUIRK_FOREIGN_SIGNATURES)))
            buffer_puts(splice_append(&walk), FOREIGN_SIGNATURE);
        spw_json_leave(&calls, &members);
    }
}

static void tailor_message(struct splice *splice, spw_json_cursor *members,
                           const struct fitting *fitting, bool is_late) {
    unsigned quirks = fitting->tailoring.quirks;
    struct splice_walk walk = splice_enter(splice, (spw_span){members->at - 1, 1});
    bool needs_reasoning = quirks & QUIRK_REASONING_CONTENT, is_assistant = false;
    for (spw_span key, value; spw_json_member(members, &key, &value);) {
        if (remove_if_refused(&walk, key, value, fitting)) continue;
        spw_span member = span_between(key.ptr, span_end(value));
        bool is_role = json_key_is(key, "role");
        if (is_role) is_assistant = spw_json_is(value, "assistant");
        if (is_role && !(is_late && quirks & QUIRK_NO_LATE_SYSTEM) &&
            spw_json_is(value, "developer") && fitting_uses(fitting, QUIRK_NO_DEVELOPER_ROLE)) {
            splice_keep(&walk, member);
            buffer_puts(splice_replace(splice, value), "\"system\"");
        } else if (json_key_is(key, "tool_call_id")) {
            splice_keep(&walk, member);
            tailor_id(splice, value, quirks);
        } else if (json_key_is(key, "tool_calls")) {
            splice_keep(&walk, member);
            tailor_calls(splice, value, fitting);
        } else if (needs_reasoning && json_key_is(key, "reasoning_content")) {
            splice_keep(&walk, member);
            if (json_is_null(value)) buffer_puts(splice_replace(splice, value), "\"\"");
            needs_reasoning = false;
        } else {
            edit_member(&walk, key, value, fitting, is_late);
        }
    }
    if (needs_reasoning && is_assistant && fitting_uses(fitting, QUIRK_REASONING_CONTENT))
        buffer_puts(splice_append(&walk), "\"reasoning_content\":\"\"");
}

void chat_edit_conversation(struct splice *splice, spw_span list, const struct fitting *fitting) {
    if (!(fitting->tailoring.quirks & MESSAGE_QUIRKS) && !fitting->edits_within) return;
    spw_json_cursor messages = spw_json_open(list), members;
    for (bool is_late = false; spw_json_enter(&messages, &members) && members.closer == '}';
         is_late = true) {
        tailor_message(splice, &members, fitting, is_late);
        spw_json_leave(&messages, &members);
    }
}
