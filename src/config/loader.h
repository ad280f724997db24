/* What the readers of a config's sections share. */
#ifndef SPILLWAY_CONFIG_LOADER_H
#define SPILLWAY_CONFIG_LOADER_H

#include "base/index.h"
#include "config/config.h"
#include "config/presets.h"
#include "config/values.h"

#define MAX_WEIGHT 1000000

void read_clients(struct document *d, const struct node *node, struct config *config);
/* What needs the routes and the address to be known. */
void check_clients(struct document *d, const struct node *node, struct config *config);
/* `node` is a provider's or a client's, as `kind` says. */
void read_holder(struct document *d, const struct node *node, const char *kind, const char *name,
                 struct holder *holder, struct config *config);
void read_history(struct document *d, const struct node *node, struct config *config);
void read_receivers(struct document *d, const struct node *node, struct config *config);
void read_price(struct document *d, const struct node *node, struct price *price);
void read_budget(struct document *d, const struct node *node, struct holder *holder,
                 const struct config *config);
/* Once the routes are known. */
void check_budgets(struct document *d, const struct config *config);
void read_listen(struct document *d, const struct node *node, struct config *config);
void read_providers(struct document *d, const struct node *node, struct config *config);
/* Each route starts as `usual`. */
void read_routes(struct document *d, const struct node *node, const struct route_config *usual,
                 struct config *config);
void read_guard(struct document *d, const struct node *node, spw_policy *policy);
void read_provider_timeouts(struct document *d, const struct node *node, struct timeouts *timeouts);

/* A declared provider, or else a preset. NULL after a mistake. */
const struct provider *find_provider(struct document *d, const struct node *at, spw_span name,
                                     struct config *config);
/* Sets `base_url`, `query` and `on_loopback`. Returns the dialect whose endpoint the URL ended in,
 * or NULL. */
const struct dialect *read_base_url(struct document *d, const struct node *at, const char *url,
                                    struct provider *provider);

/* Those of the provider's entry, or else of its preset. */
unsigned usual_quirks(const struct provider *provider, const char *model);
unsigned read_quirks(struct document *d, const struct node *node, unsigned otherwise);

/* A key, which joins the config's secrets. */
const char *read_key(struct document *d, const struct node *node, struct config *config);
void add_secret(struct config *config, spw_span text);

#endif
