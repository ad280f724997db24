/* Keeping prompts out of what others than their client see. */
#ifndef SPILLWAY_GATEWAY_LOG_QUOTES_H
#define SPILLWAY_GATEWAY_LOG_QUOTES_H

#include "dialect/body.h"
#include "spillway/classify.h"

/* Hides what a provider's message quotes from the request's values, but for words that errors are
 * made of. Once `body` has been released, and so is empty, any other word may be a quote. */
void hide_quotes(char message[SPW_MESSAGE_SIZE], const struct body *body);

#endif
