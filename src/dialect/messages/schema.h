/* JSON Schemas in the forms that Anthropic takes. What it would refuse moves into the description,
 * where the model still reads it. */
#ifndef SPILLWAY_DIALECT_MESSAGES_SCHEMA_H
#define SPILLWAY_DIALECT_MESSAGES_SCHEMA_H

#include "base/buffer.h"

/* For an output format, which is compiled into a grammar. */
void schema_write_strict(struct buffer *out, spw_span schema);
/* For a tool, whose root must be a plain object. False, with nothing written, if it is one. */
bool schema_flatten(struct buffer *out, spw_span schema);

#endif
