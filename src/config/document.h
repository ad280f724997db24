/* A YAML file as a tree with positions. Aliases and merges are resolved. */
#ifndef SPILLWAY_CONFIG_DOCUMENT_H
#define SPILLWAY_CONFIG_DOCUMENT_H

#include "base/arena.h"

#define PROBLEM_SIZE 1024

enum node_kind { NODE_NULL, NODE_SCALAR, NODE_LIST, NODE_MAP };

struct node {
    enum node_kind kind;
    const char *text; /* "" unless it is a scalar */
    bool plain;       /* written without quotes */
    size_t line, column;
    struct entry {
        const struct node *key; /* NULL in a list */
        const struct node *value;
    } * entries;
    size_t count;
    size_t weight, height; /* its size and depth with every alias written out */
};

struct document {
    const char *path; /* NULL if the text came from the command line */
    struct arena *arena;
    const struct node *root;
    struct buffer warnings;     /* a line each */
    char problem[PROBLEM_SIZE]; /* the first mistake, or "" */
};

/* Both set `root`, or `problem`. */
bool document_parse(struct document *document, spw_span text);
bool document_load(struct document *document);

static inline bool document_ok(const struct document *document) {
    return !document->problem[0] && !document->arena->failed;
}

/* `at` may be NULL. Only the first failure is kept. Always returns false. */
bool document_fail(struct document *document, const struct node *at, const char *format, ...)
    PRINTF_LIKE(3, 4);
void document_warn(struct document *document, const struct node *at, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Names match in any letter case, and '-' matches '_'. */
bool same_name(spw_span a, spw_span b);
/* NULL if `map` is NULL or no map, or the field is missing or null. */
const struct node *node_field(const struct node *map, const char *name);
/* A list's items, or anything else as a list of one. */
size_t node_item_count(const struct node *node);
const struct node *node_item(const struct node *node, size_t index);

#endif
