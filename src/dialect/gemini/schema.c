/* Gemini's schemas have types in capitals, `nullable`, and bounds as strings. Its own agent writes
 * capitals into JSON Schema too. */
#include "base/json_write.h"
#include "dialect/gemini/gemini.h"
#include "dialect/neutral/writer.h"

#define MAX_DEPTH 32 /* each level reads all that is below it; deeper ones pass as they are */
#define BOUNDS "minItems|maxItems|minLength|maxLength|minProperties|maxProperties"

static void put_type(struct buffer *out, spw_span type, bool is_nullable) {
    if (is_nullable) buffer_putc(out, '[');
    for (size_t i = 0; i < type.len; i++) buffer_putc(out, to_lower(type.ptr[i]));
    if (is_nullable) buffer_puts(out, ",\"null\"]");
}

static void write_schema(struct buffer *out, spw_span schema, int depth) {
    if (!json_is_object(schema) || ++depth > MAX_DEPTH) {
        buffer_add(out, schema);
        return;
    }
    bool is_nullable = json_is_true(spw_json_get(schema, "nullable"));
    spw_json_cursor members = spw_json_open(schema);
    buffer_putc(out, '{');
    for (spw_span key, value; spw_json_member(&members, &key, &value);) {
        spw_span name = json_inner(key), number = json_inner(value);
        if (span_in(name, "nullable|propertyOrdering|property_ordering")) continue;
        put_key(out, span_is(name, "any_of") ? SPAN("\"anyOf\"") : key);
        if (span_is(name, "type"))
            put_type(out, value, is_nullable && json_is_string(value));
        else if (span_in(name, "properties|$defs|definitions|anyOf|any_of|oneOf|allOf|prefixItems"))
            put_each_schema(out, value, write_schema, depth);
        else if (span_in(name, "items|additionalProperties"))
            write_schema(out, value, depth);
        else if (span_in(name, BOUNDS) && json_is_number(number) && spw_json_valid(number))
            buffer_add(out, number);
        else
            buffer_add(out, value);
    }
    buffer_putc(out, '}');
}

spw_span gemini_read_schema(struct prompt *prompt, spw_span schema) {
    struct buffer text = {.budget = prompt->parts.bytes.budget};
    if (!schema.ptr) return NO_SPAN;
    write_schema(&text, schema, 0);
    return prompt_keep(prompt, &text);
}
