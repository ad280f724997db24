#include "dialect/edit/outline.h"

#include "base/json_write.h"

void outline_read(struct outline *outline, const struct body *body, struct budget *budget) {
    *outline = (struct outline){.members.bytes.budget = budget};
    spw_json_cursor members = body_members(body);
    for (spw_span key, value; spw_json_member(&members, &key, &value);)
        vector_push(&outline->members, ((struct member){key, value, key, value, false, {0}}));
}

struct member *outline_find(const struct outline *outline, const char *name) {
    EACH_MEMBER (member, outline)
        if (!member->is_gone && !json_is_null(member->value) && spw_json_is(member->key, name))
            return member;
    return NULL;
}

spw_span outline_value(const struct outline *outline, const char *name) {
    const struct member *member = outline_find(outline, name);
    return member ? member->value : NO_SPAN;
}

bool outline_remove(struct outline *outline, const char *name) {
    bool any = false;
    EACH_MEMBER (member, outline) {
        if (member->is_gone || !spw_json_is(member->key, name)) continue;
        any = member->is_gone = true;
    }
    return any;
}

static struct member *member_at(const struct outline *outline, spw_span key) {
    EACH_MEMBER (member, outline)
        if (!member->is_gone && span_equal(member->key, key)) return member;
    return NULL;
}

void outline_set_span(struct outline *outline, spw_span key, spw_span value) {
    struct member *member = member_at(outline, key);
    if (member)
        member->value = value;
    else
        vector_push(&outline->members, ((struct member){.key = key, .value = value}));
}

void outline_set(struct outline *outline, spw_span key, struct buffer *value) {
    outline->members.bytes.failed |= value->failed;
    if (!value->failed) outline_set_span(outline, key, buffer_span(value));
    struct member *member = value->failed ? NULL : member_at(outline, key);
    if (member) {
        buffer_free(&member->made);
        member->made = buffer_take(value);
    }
    buffer_free(value);
}

void outline_set_inner(struct outline *outline, spw_span key, const char *name, spw_span value) {
    struct member *member = member_at(outline, key);
    struct buffer object = {.budget = outline->members.bytes.budget};
    spw_json_cursor old = spw_json_open(member ? member->value : NO_SPAN);
    buffer_putc(&object, '{');
    for (spw_span inner_key, inner; spw_json_member(&old, &inner_key, &inner);)
        if (!spw_json_is(inner_key, name))
            json_put_raw(&object, NULL, span_between(inner_key.ptr, span_end(inner)));
    json_put_raw(&object, name, value);
    buffer_putc(&object, '}');
    if (object.len > 2 || object.failed)
        outline_set(outline, key, &object);
    else if (member)
        member->is_gone = true;
    buffer_free(&object);
}

void outline_free(struct outline *outline) {
    EACH_MEMBER (member, outline) buffer_free(&member->made);
    vector_free(&outline->members);
    buffer_free(&outline->cap);
}

struct member *outline_limit(const struct outline *outline) {
    static const char *const names[] = {"max_completion_tokens", "max_tokens", "max_output_tokens"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (outline_find(outline, names[i])) return outline_find(outline, names[i]);
    return NULL;
}
