/* Providers that need no entry in a config. */
#ifndef SPILLWAY_CONFIG_PRESETS_H
#define SPILLWAY_CONFIG_PRESETS_H

#include "config/config.h"

struct preset_dialect {
    const struct dialect *dialect; /* NULL after the last */
    const char *own_url;           /* NULL if it is at the preset's base URL; a path follows that */
    bool is_partial;               /* agents fare better through a translation */
};

struct preset {
    const char *name;
    const char *base_url;                        /* NULL if every user has their own */
    const char *key_variables;                   /* as "A|B", the usual one first */
    struct preset_dialect speaks[DIALECT_COUNT]; /* the first takes what is translated */
    enum auth auth;
    bool key_optional;
};

extern const struct preset presets[];
extern const size_t preset_count;

const struct preset *preset_find(spw_span name);
/* Fills in the dialects that its model is served in, and those that it is better off without. */
void choose_dialects(struct link *link);
/* A bit for each dialect in which a request must ask for its prompt to be cached. */
unsigned caching_dialects(const struct provider *provider, const char *model);
/* The dialect that another tool's config means by this name, or NULL. */
const struct dialect *dialect_of_alias(spw_span name);

#endif
