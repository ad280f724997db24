/* Typed values from nodes. Each reader takes a NULL node as "not given" and leaves the default.
 * A mistake goes to the document, so callers check document_ok once. */
#ifndef SPILLWAY_CONFIG_VALUES_H
#define SPILLWAY_CONFIG_VALUES_H

#include "base/names.h"
#include "config/document.h"

#include <stdint.h>

/* Whether `node` is a map with no two keys alike. `example` shows a person what is wanted. */
bool expect_map(struct document *d, const struct node *node, const char *example);
/* The same, and every key is in a list such as "a|b|c". */
bool expect_fields(struct document *d, const struct node *node, const char *keys);
/* Fail because `typed` is not in `known`, suggesting the nearest that is. */
bool fail_unknown(struct document *d, const struct node *at, const char *what, spw_span typed,
                  const char *known);

/* One line that is not empty, trimmed, with ${VARIABLES} filled in. "" after a mistake. */
const char *read_text(struct document *d, const struct node *node, const char *otherwise);
/* Without the white space, of any kind, that pasting leaves around it. */
spw_span trim_pasted(spw_span text);
/* The place of a name in a list such as "a|b|c", or -1. */
int place_in(const char *list, spw_span word);
int read_choice(struct document *d, const struct node *node, struct names choices, int otherwise);
bool read_flag(struct document *d, const struct node *node, bool otherwise);
void read_duration(struct document *d, const struct node *node, bool may_be_zero, int64_t *ms);
void read_long_duration(struct document *d, const struct node *node, int most_days, int64_t *ms);
/* A relative one starts at `folder` or, if that is NULL, at the config's. */
const char *read_path(struct document *d, const struct node *node, const char *folder);
/* A program and its arguments, and then NULL. */
const char **read_command(struct document *d, const struct node *node);
void read_size(struct document *d, const struct node *node, size_t least, size_t *bytes);
int64_t read_count(struct document *d, const struct node *node, int64_t most, int64_t otherwise);
void read_json(struct document *d, const struct node *node, struct buffer *out);

#endif
