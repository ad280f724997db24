/* What each provider and client is using. An account lasts as long as the gateway, so that no
 * reload loses count of what is in flight. */
#ifndef SPILLWAY_GATEWAY_STATE_ACCOUNTS_H
#define SPILLWAY_GATEWAY_STATE_ACCOUNTS_H

#include "base/index.h"
#include "base/vector.h"
#include "config/config.h"
#include "spillway/gate.h"

struct account {
    spw_gate *gate; /* NULL until it has limits */
};

/* All zeros is none. */
struct accounts {
    VECTOR(struct account *) all;
    struct index by_id;
};

/* Opens one for each provider and client of `config`. False if there is no memory. */
bool accounts_open(struct accounts *accounts, const struct config *config);
/* Gives them its limits. */
void accounts_limit(const struct accounts *accounts, const struct config *config);
/* Of a config that they have been opened for. */
struct account *account_of(const struct accounts *accounts, const struct holder *holder);
void accounts_free(struct accounts *accounts);

#endif
