#ifndef SPILLWAY_CLI_PROBE_H
#define SPILLWAY_CLI_PROBE_H

#include "config/config.h"

/* Rehearses a turn on each target, and prints how it fared. Takes `config`. True if all answered.
 */
bool probe_targets(struct config *config);

#endif
