/* The small request with which `check --probe` tries a target. */
#ifndef SPILLWAY_CLI_REHEARSAL_H
#define SPILLWAY_CLI_REHEARSAL_H

#include "dialect/dialect.h"

/* For an answer, it is what an agent sends: system text, a tool and a finished call, streamed. */
void rehearsal_write(struct buffer *out, const struct dialect *dialect, enum purpose purpose,
                     const char *model);

#endif
