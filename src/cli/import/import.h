/* Another tool's config on its way to becoming ours. What is lost goes into the document's
 * warnings. */
#ifndef SPILLWAY_CLI_IMPORT_IMPORT_H
#define SPILLWAY_CLI_IMPORT_IMPORT_H

#include "config/presets.h"

/* Texts are in our config's syntax, with ${VARIABLES}. Any may be NULL. */
struct imported_provider {
    const char *name; /* a wish: one that is taken gets a number */
    const struct preset *preset;
    const struct dialect *dialect; /* NULL for the usual one */
    const char *base_url, *api_key, *api_version, *total, *first_token, *rpm, *concurrency;
    const struct node *headers;
    /* A cloud's. The last two are flow maps, and the first of those replaces `api_key`. */
    const char *region, *project, *location, *key_source, *credentials;
};

struct imported_target {
    struct imported_provider provider;
    const char *model, *context_window, *max_output_tokens;
    int64_t weight;
    struct buffer set; /* the members of a flow map */
};

struct import {
    struct document document;
    const struct source_format *format;
    struct buffer providers, routes, rest; /* YAML */
    struct known_provider *known;
};

struct source_format {
    void (*read)(struct import *import);
    /* A scalar's text, with its references to variables as ours. */
    const char *(*rewrite)(struct import *import, const char *text);
    const char *advice;
};

extern const struct source_format hermes_format, litellm_format;

/* The first of the fields in a list such as "a|b" that `map` has, or NULL. */
const struct node *import_field(const struct node *map, const char *names);
/* That field's text, rewritten; NULL if it is missing or empty. */
const char *import_text(struct import *import, const struct node *map, const char *names);
/* The same for a key, with a note if it is written out. */
const char *import_key(struct import *import, const struct node *map, const char *name);
/* Note each field of `map` that is not in the list `known`. */
void import_note_others(struct import *import, const struct node *map, const char *known);
/* `url` with `suffix`, unless it ends so already. */
const char *import_url_ending(struct import *import, const char *url, const char *suffix);
void import_set(struct import *import, struct imported_target *target, const char *name,
                const struct node *value);
void import_set_all(struct import *import, struct imported_target *target, const struct node *map);

/* Declares the target's provider, frees its `set`, and returns it as an item of a route.
 * `*weighted`, which may be NULL, becomes the same as a member of a balance. */
const char *import_target(struct import *import, struct imported_target *target,
                          const char **weighted);
void import_begin_route(struct import *import, const char *name);
void import_add_to_route(struct import *import, const char *item);
void import_add_to_balance(struct import *import, const char *item, bool is_first);
/* `credentials` for AWS: its own command finds what the other tool would. `profile` may be NULL. */
const char *import_aws_command(struct import *import, const char *profile);
/* `text` as a YAML scalar. */
const char *import_scalar(struct import *import, const char *text);

/* False, with nothing printed, after a mistake. */
bool import_print(struct import *import);
void import_free(struct import *import);

#endif
