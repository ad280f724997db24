#ifndef SPILLWAY_CLI_IMPORT_LITELLM_H
#define SPILLWAY_CLI_IMPORT_LITELLM_H

#include "cli/import/import.h"

/* One entry of `model_list`. */
struct deployment {
    const char *name;
    const char *item, *member; /* of a route, and of a balance; NULL if it cannot be imported */
    int64_t order;
    size_t place;
    bool is_pattern, is_in_route;
};

/* Fills in all but its name and place, or else leaves a note. */
void litellm_deployment(struct import *import, const struct node *entry,
                        struct deployment *deployment);

#endif
