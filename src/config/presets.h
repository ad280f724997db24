/* Providers that need no entry in a config. */
#ifndef SPILLWAY_CONFIG_PRESETS_H
#define SPILLWAY_CONFIG_PRESETS_H

#include "config/config.h"

struct preset {
    const char *name;
    const char *base_url;      /* NULL if every user has their own */
    const char *dialects;      /* such as "chat|messages"; the first takes what is translated */
    const char *key_variables; /* the usual one first */
    const char *messages_url;  /* if Messages has a base URL of its own */
    enum auth auth;
    bool key_optional;
};

extern const struct preset presets[];
extern const size_t preset_count;

const struct preset *preset_find(spw_span name);

#endif
