/* The names that the config and the dialects share. */
#ifndef SPILLWAY_BASE_WIRE_H
#define SPILLWAY_BASE_WIRE_H

#include "core/answer.h"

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

/* How a request is fitted to one target. */
struct tailoring {
    spw_span model; /* a JSON string */
    const struct field_change *changes;
    size_t change_count;
};

#endif
