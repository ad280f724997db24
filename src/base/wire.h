/* The names that the config and the dialects share. */
#ifndef SPILLWAY_BASE_WIRE_H
#define SPILLWAY_BASE_WIRE_H

#include "core/judge/signal.h"

enum dialect { DIALECT_CHAT, DIALECT_MESSAGES, DIALECT_RESPONSES, DIALECT_COUNT };
#define DIALECT_NAMES "chat|messages|responses"

/* The first three are the dialects' own, and have the same numbers. */
enum endpoint {
    ENDPOINT_CHAT,
    ENDPOINT_MESSAGES,
    ENDPOINT_RESPONSES,
    ENDPOINT_EMBEDDINGS,
    ENDPOINT_COUNT_TOKENS,
    ENDPOINT_COUNT
};

static inline const char *dialect_name(enum dialect dialect) {
    static const char *const names[] = {"chat", "messages", "responses"};
    return names[dialect];
}

/* What follows a base URL. */
static inline const char *endpoint_path(enum endpoint endpoint) {
    static const char *const paths[] = {"/chat/completions", "/messages", "/responses",
                                        "/embeddings", "/messages/count_tokens"};
    return paths[endpoint];
}

static inline enum dialect endpoint_dialect(enum endpoint endpoint) {
    if (endpoint == ENDPOINT_EMBEDDINGS) return DIALECT_CHAT;
    return endpoint == ENDPOINT_COUNT_TOKENS ? DIALECT_MESSAGES : (enum dialect)endpoint;
}

static inline spw_shape endpoint_shape(enum endpoint endpoint) {
    static const spw_shape shapes[] = {SPW_SHAPE_CHAT, SPW_SHAPE_MESSAGES, SPW_SHAPE_RESPONSES,
                                       SPW_SHAPE_EMBEDDINGS, SPW_SHAPE_TOKEN_COUNT};
    return shapes[endpoint];
}

/* A change to one top-level field of a request. */
struct field_change {
    const char *name;
    spw_span value; /* JSON; absent to drop the field */
};

/* What a provider demands beyond its dialect. The bits are in the order of the names. */
enum quirk {
    QUIRK_MAX_TOKENS = 1 << 0,
    QUIRK_MAX_COMPLETION_TOKENS = 1 << 1,
    QUIRK_NO_DEVELOPER_ROLE = 1 << 2,
    QUIRK_NO_STORE = 1 << 3,
    QUIRK_NO_SAMPLING = 1 << 4,
    QUIRK_SHORT_CALL_IDS = 1 << 5,
    QUIRK_NINE_CHAR_CALL_IDS = 1 << 6,
    QUIRK_THOUGHT_SIGNATURES = 1 << 7,
    QUIRK_REASONING_CONTENT = 1 << 8,
    QUIRK_PLAIN_MESSAGES = 1 << 9,
    QUIRK_ADAPTIVE_THINKING = 1 << 10
};
#define QUIRK_NAMES                                                                                \
    "max_tokens|max_completion_tokens|no_developer_role|no_store|no_sampling|short_call_ids|"      \
    "nine_char_call_ids|thought_signatures|reasoning_content|plain_messages|adaptive_thinking"

/* How a request is fitted to one target. */
struct tailoring {
    spw_span model; /* a JSON string */
    const struct field_change *changes;
    size_t change_count;
    unsigned quirks;
};

#endif
