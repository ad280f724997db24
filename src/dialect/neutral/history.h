/* Calls and their results, made to pair up as strict providers demand. */
#ifndef SPILLWAY_DIALECT_NEUTRAL_HISTORY_H
#define SPILLWAY_DIALECT_NEUTRAL_HISTORY_H

#include "dialect/neutral/prompt.h"

/* Tells apart calls that share an id. A call with no result, as after an interrupt, is given one
 * that says so, and a result whose call is gone becomes the user's text. */
void history_settle(struct prompt *prompt);

#endif
