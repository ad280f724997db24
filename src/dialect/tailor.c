#include "dialect/tailor.h"

#include "base/json_write.h"
#include "core/json.h"

static bool is_changed(const struct tailoring *tailoring, spw_span key) {
    for (size_t i = 0; i < tailoring->change_count; i++)
        if (spw_json_is(key, tailoring->changes[i].name)) return true;
    return false;
}

static void tailor_members(struct splice *splice, const struct body *body,
                           const struct tailoring *tailoring) {
    struct splice_walk walk = splice_enter(splice, body->text);
    spw_json_cursor members = spw_json_open(body->text);
    for (spw_span key, value; spw_json_member(&members, &key, &value);) {
        spw_span member = span_between(key.ptr, span_end(value));
        if (is_changed(tailoring, key)) {
            splice_remove(&walk, member);
            continue;
        }
        splice_keep(&walk, member);
        if (value.ptr == body->model.ptr)
            buffer_add(splice_replace(splice, value), tailoring->model);
    }
    for (size_t i = 0; i < tailoring->change_count; i++) {
        const struct field_change *change = &tailoring->changes[i];
        if (!change->value.ptr) continue;
        struct buffer *out = splice_append(&walk);
        json_put_text(out, NULL, change->name);
        buffer_putc(out, ':');
        buffer_add(out, change->value);
    }
}

bool tailor(struct splice *splice, const struct body *body, const struct tailoring *tailoring) {
    if (tailoring->change_count)
        tailor_members(splice, body, tailoring);
    else
        buffer_add(splice_replace(splice, body->model), tailoring->model);
    return splice_end(splice);
}
