#include "dialect/edit/within.h"

static bool is_refused(spw_span key, const struct fitting *fitting) {
    EACH_REPAIR (repair, &fitting->repairs) {
        if (repair->kind != REPAIR_INNER_FIELD || !spw_json_is(key, repair->name)) continue;
        DROP(fitting->dropped, repair->name);
        return true;
    }
    return false;
}

static void edit_nested(struct splice *splice, spw_span value, const struct fitting *fitting,
                        bool is_late, int depth);

static void edit_member_at(struct splice_walk *walk, spw_span key, spw_span value,
                           const struct fitting *fitting, bool is_late, int depth) {
    bool goes = fitting->edits_within && is_refused(key, fitting);
    splice_keep_if(walk, span_between(key.ptr, span_end(value)), !goes);
    if (goes || !fitting->edits_within) return;
    if (is_late && spw_json_is(key, "role") && is_system_role(value) &&
        fitting_uses(fitting, QUIRK_NO_LATE_SYSTEM))
        buffer_puts(splice_replace(walk->splice, value), "\"user\"");
    else if (span_in(json_inner(key), NESTING_MEMBERS))
        edit_nested(walk->splice, value, fitting, false, depth + 1);
}

static void edit_nested(struct splice *splice, spw_span value, const struct fitting *fitting,
                        bool is_late, int depth) {
    if (!fitting->edits_within || depth > MAX_NESTING) return;
    spw_json_cursor cursor = spw_json_open(value);
    struct splice_walk walk = splice_enter(splice, value);
    spw_span key, inner;
    while (spw_json_element(&cursor, &inner))
        edit_nested(splice, inner, fitting, is_late, depth + 1);
    while (spw_json_member(&cursor, &key, &inner))
        edit_member_at(&walk, key, inner, fitting, is_late, depth);
}

void edit_member(struct splice_walk *walk, spw_span key, spw_span value,
                 const struct fitting *fitting, bool is_late) {
    edit_member_at(walk, key, value, fitting, is_late, 0);
}

void edit_within(struct splice *splice, spw_span value, const struct fitting *fitting,
                 bool is_late) {
    edit_nested(splice, value, fitting, is_late, 0);
}

static spw_span last_of(spw_span list) {
    spw_json_cursor items = spw_json_open(list);
    spw_span last = NO_SPAN;
    for (spw_span item; spw_json_element(&items, &item);) last = item;
    return last;
}

void mark_last_block(struct splice *splice, spw_span messages, spw_span mark) {
    spw_span content = spw_json_get(last_of(messages), "content"), block = last_of(content), type,
             own;
    JSON_PICK(block, {"type", &type}, {"cache_control", &own});
    if (json_inner(content).len && content.ptr >= splice->kept_from) {
        buffer_puts(splice_replace(splice, span_first(content, 0)),
                    "[{\"type\":\"text\",\"text\":");
        buffer_printf(splice_replace(splice, span_after(content, content.len)),
                      ",\"cache_control\":%.*s}]", SPAN_ARG(mark));
    } else if (type.ptr && !own.ptr && !span_has_any(type, "thinking") &&
               span_end(block) > splice->kept_from) {
        buffer_printf(splice_replace(splice, span_after(block, block.len - 1)),
                      ",\"cache_control\":%.*s}", SPAN_ARG(mark));
    }
}
