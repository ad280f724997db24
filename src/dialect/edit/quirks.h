/* What a provider demands beyond its dialect, and what a config changes for one target. */
#ifndef SPILLWAY_DIALECT_EDIT_QUIRKS_H
#define SPILLWAY_DIALECT_EDIT_QUIRKS_H

#include "base/names.h"

/* clang-format off */
#define QUIRKS(X) \
    X(MAX_TOKENS, "max_tokens") \
    X(MAX_COMPLETION_TOKENS, "max_completion_tokens") \
    X(NO_DEVELOPER_ROLE, "no_developer_role") \
    X(NO_STORE, "no_store") \
    X(NO_SAMPLING, "no_sampling") \
    X(SHORT_CALL_IDS, "short_call_ids") \
    X(NINE_CHAR_CALL_IDS, "nine_char_call_ids") \
    X(THOUGHT_SIGNATURES, "thought_signatures") \
    X(REASONING_CONTENT, "reasoning_content") \
    X(PLAIN_MESSAGES, "plain_messages") \
    X(ADAPTIVE_THINKING, "adaptive_thinking") \
    X(BUDGET_THINKING, "budget_thinking") \
    X(NO_LATE_SYSTEM, "no_late_system") \
    X(FOREIGN_SIGNATURES, "foreign_signatures") \
    X(NO_CALL_IDS, "no_call_ids") \
    X(CLOUD_VERSION, "cloud_version")
/* clang-format on */

#define QUIRK_PLACE(id, name) QUIRK_PLACE_##id,
enum { QUIRKS(QUIRK_PLACE) };
#define QUIRK_BIT(id, name) QUIRK_##id = 1 << QUIRK_PLACE_##id,
enum quirk { QUIRKS(QUIRK_BIT) };

/* By the place of the bit. */
static inline struct names quirk_names(void) {
#define QUIRK_NAME(id, name) name,
    static const char *const names[] = {QUIRKS(QUIRK_NAME)};
    return NAMES_OF(names);
}

/* A change to one top-level field of a request. */
struct field_change {
    const char *name;
    spw_span key;   /* `name` as a JSON string */
    spw_span value; /* JSON; absent to drop the field */
};

/* How a request is fitted to one target. */
struct tailoring {
    spw_span model; /* a JSON string */
    const struct field_change *changes;
    size_t change_count;
    unsigned quirks;
    int64_t max_output_tokens; /* 0 for no cap */
    unsigned caching_dialects; /* a bit for each in which a conversation is marked for caching */
};

#endif
