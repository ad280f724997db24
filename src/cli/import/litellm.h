#ifndef SPILLWAY_CLI_IMPORT_LITELLM_H
#define SPILLWAY_CLI_IMPORT_LITELLM_H

#include "cli/import/import.h"

/* One entry of `model_list` as an item of a route; NULL, with a note, if it cannot be one. */
const char *litellm_deployment(struct import *import, const struct node *entry, const char *name);

#endif
