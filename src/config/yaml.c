/* From libyaml's events to a tree of nodes. */
#include "base/index.h"
#include "base/vector.h"
#include "config/document.h"

#include <yaml.h>

#define MAX_DEPTH 64

#define MAX_WRITTEN_OUT                                                                            \
    ((size_t)16 << 20) /* aliases of aliases can stand for any amount of text                      \
                        */

struct anchor {
    const char *name;
    const struct node *node;
    bool open;
    const struct anchor *earlier;
};

struct entries {
    VECTOR(struct entry) list;
    struct index by_key;
};

struct reader {
    struct document *document;
    spw_span text;
    yaml_parser_t parser;
    yaml_event_t event;
    const struct anchor *anchors;
};

static spw_span source_line(spw_span text, size_t index) {
    while (index-- > 0) span_cut(&text, '\n');
    return span_cut(&text, '\n');
}

/* libyaml says what it expected. This says what a person most likely did. */
static const char *likely_fix(const struct reader *r) {
    const yaml_parser_t *parser = &r->parser;
    spw_span line = source_line(r->text, parser->problem_mark.line);
    const char *context = parser->context ? parser->context : "";
    spw_span before =
        source_line(r->text, parser->problem_mark.line - (parser->problem_mark.line > 0));
    if (span_starts(line, "```")) return "remove the lines of backticks around it";
    /* libyaml notices one after a key only on the next line. */
    if (span_find(line, SPAN("\xC2\xA0")) || span_find(before, SPAN("\xC2\xA0")))
        return "replace the no-break spaces with plain ones";
    if (strstr(context, "alias")) return "put a name that starts with * in quotes, as in \"*\":";
    if (strstr(context, "quoted")) return "close the quote, and write a backslash as \\\\";
    if (span_find(line, SPAN("\t"))) return "indent with spaces, since YAML does not allow tabs";
    if (span_find(line, SPAN("${")) && strstr(context, "flow"))
        return "inside { } or [ ], put a variable in quotes, as in \"${NAME}\"";
    if (strstr(context, "flow"))
        return "check the commas and the closing bracket, and quote a value that has a colon";
    return "check the indentation, and that each key is followed by a colon and a space";
}

static bool fail_to_decode(struct reader *r) {
    struct node at = {.line = 1, .column = 1};
    spw_span before = span_first(r->text, r->parser.problem_offset);
    for (size_t i = 0; i < before.len; i++) {
        at.line += before.ptr[i] == '\n';
        at.column = before.ptr[i] == '\n' ? 1 : at.column + 1;
    }
    return document_fail(r->document, &at, "%s; save the file as UTF-8 text", r->parser.problem);
}

static bool next_event(struct reader *r) {
    yaml_event_delete(&r->event);
    if (!document_ok(r->document)) return false;
    if (yaml_parser_parse(&r->parser, &r->event)) return true;
    if (!r->parser.problem) return document_fail(r->document, NULL, "out of memory");
    if (r->parser.error == YAML_READER_ERROR) return fail_to_decode(r);
    /* These two are noticed only some way after the mistake. */
    const char *context = r->parser.context ? r->parser.context : "";
    bool late = strstr(context, "quoted") || strstr(context, "simple key");
    yaml_mark_t mark = late ? r->parser.context_mark : r->parser.problem_mark;
    struct node at = {.line = mark.line + 1, .column = mark.column + 1};
    return document_fail(r->document, &at, "not valid YAML (%s): %s", r->parser.problem,
                         likely_fix(r));
}

static struct anchor *add_anchor(struct reader *r, const yaml_char_t *name,
                                 const struct node *node) {
    struct anchor *anchor = name ? arena_array(r->document->arena, 1, sizeof *anchor) : NULL;
    if (!anchor) return NULL;
    *anchor = (struct anchor){arena_text(r->document->arena, span_of((const char *)name)), node,
                              false, r->anchors};
    r->anchors = anchor;
    return anchor;
}

static const struct node *resolve_alias(struct reader *r, const struct node *at) {
    const char *name = (const char *)r->event.data.alias.anchor;
    const struct anchor *anchor = r->anchors;
    while (anchor && strcmp(anchor->name, name) != 0) anchor = anchor->earlier;
    if (!anchor)
        document_fail(r->document, at,
                      "*%s names no anchor: define &%s above it, or put it in quotes", name, name);
    else if (anchor->open)
        document_fail(r->document, at, "the alias *%s is inside its own anchor; move it out", name);
    return anchor && !anchor->open ? anchor->node : NULL;
}

static void read_scalar(struct reader *r, struct node *node) {
    spw_span text = {(const char *)r->event.data.scalar.value, r->event.data.scalar.length};
    const char *tag = (const char *)r->event.data.scalar.tag;
    node->plain = r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                  !span_ends_nocase(span_of(tag), ":str");
    node->kind = node->plain && (!text.len || span_in(text, "~|null")) ? NODE_NULL : NODE_SCALAR;
    node->text = arena_text(r->document->arena, text);
    node->weight += text.len;
    if (strlen(node->text) != text.len)
        document_fail(r->document, node, "remove the NUL character");
    if (tag && tag[0] == '!' && tag[1])
        document_fail(r->document, node, "the tag %s is not supported; write the value itself",
                      tag);
    add_anchor(r, r->event.data.scalar.anchor, node);
}

static const struct entry *find_key(const struct entries *entries, const struct node *key) {
    size_t place = index_find(&entries->by_key, name_hash(span_of(key->text), 0));
    return place < vector_count(&entries->list) ? &entries->list.items[place] : NULL;
}

static void add_entry(struct reader *r, struct node *node, struct entries *entries,
                      struct entry entry) {
    if (entry.key)
        index_put(&entries->by_key, name_hash(span_of(entry.key->text), 0),
                  vector_count(&entries->list));
    vector_push(&entries->list, entry);
    node->weight += entry.value->weight + (entry.key ? entry.key->weight : 0);
    if (entry.value->height >= node->height) node->height = entry.value->height + 1;
    if (node->weight > MAX_WRITTEN_OUT || node->height > MAX_DEPTH)
        document_fail(r->document, node, "this is too large once its aliases are written out");
}

/* A map's own keys win over merged ones, and earlier sources over later ones. */
static void merge(struct reader *r, struct node *node, struct entries *entries,
                  const struct node *sources) {
    for (size_t i = 0; i < node_item_count(sources) && document_ok(r->document); i++) {
        const struct node *source = node_item(sources, i);
        if (source->kind != NODE_MAP) {
            document_fail(r->document, source, "<< takes a map or a list of maps, as in <<: *name");
            return;
        }
        for (size_t k = 0; k < source->count; k++)
            if (!find_key(entries, source->entries[k].key))
                add_entry(r, node, entries, source->entries[k]);
    }
}

static const struct node *read_node(struct reader *r, int depth);

static void read_entries(struct reader *r, struct node *node, struct entries *entries, int depth) {
    const struct node *merged = NULL;
    while (next_event(r) && r->event.type != YAML_SEQUENCE_END_EVENT &&
           r->event.type != YAML_MAPPING_END_EVENT) {
        struct entry entry = {NULL, read_node(r, depth + 1)};
        if (node->kind == NODE_MAP && entry.value && next_event(r))
            entry = (struct entry){entry.value, read_node(r, depth + 1)};
        if (!entry.value || !document_ok(r->document)) return;
        bool is_merge = entry.key && entry.key->plain && strcmp(entry.key->text, "<<") == 0;
        const struct entry *twin = entry.key ? find_key(entries, entry.key) : NULL;
        if (entry.key && !entry.key->text[0])
            document_fail(r->document, entry.key, "a key must be a name");
        else if (twin)
            document_fail(r->document, entry.key,
                          "\"%s\" is repeated (first on line %zu); keep one of them",
                          entry.key->text, twin->key->line);
        else if (is_merge && merged)
            document_fail(r->document, entry.key, "<< is repeated; write <<: [*first, *second]");
        else if (is_merge)
            merged = entry.value;
        else
            add_entry(r, node, entries, entry);
    }
    merge(r, node, entries, merged);
}

static void read_collection(struct reader *r, struct node *node, int depth) {
    node->kind = r->event.type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    struct anchor *anchor = add_anchor(r,
                                       node->kind == NODE_MAP ? r->event.data.mapping_start.anchor
                                                              : r->event.data.sequence_start.anchor,
                                       node);
    if (anchor) anchor->open = true;
    if (depth == MAX_DEPTH)
        document_fail(r->document, node, "nested deeper than %d levels", MAX_DEPTH);
    struct entries entries = {0};
    read_entries(r, node, &entries, depth);
    if (anchor) anchor->open = false;
    size_t size = entries.list.bytes.len;
    node->entries = arena_array(r->document->arena, size + 1, 1);
    if (node->entries && size) {
        memcpy(node->entries, entries.list.items, size);
        node->count = vector_count(&entries.list);
    }
    r->document->arena->failed |= entries.list.bytes.failed || entries.by_key.slots.failed;
    vector_free(&entries.list);
    index_free(&entries.by_key);
}

/* Reads the node that starts at the current event. NULL on failure. */
static const struct node *read_node(struct reader *r, int depth) {
    struct node *node = arena_array(r->document->arena, 1, sizeof *node);
    if (!node) return NULL;
    *node = (struct node){.text = "",
                          .line = r->event.start_mark.line + 1,
                          .column = r->event.start_mark.column + 1,
                          .weight = 8};
    if (r->event.type == YAML_ALIAS_EVENT) return resolve_alias(r, node);
    if (r->event.type == YAML_SCALAR_EVENT)
        read_scalar(r, node);
    else
        read_collection(r, node, depth);
    return document_ok(r->document) ? node : NULL;
}

bool document_parse(struct document *document, spw_span text) {
    static const struct node nothing = {.text = "", .line = 1, .column = 1};
    struct reader r = {.document = document, .text = text};
    document->root = &nothing;
    if (!yaml_parser_initialize(&r.parser)) return document_fail(document, NULL, "out of memory");
    yaml_parser_set_input_string(&r.parser, (const unsigned char *)span_or(text, SPAN("")).ptr,
                                 text.len);
    while (next_event(&r) && r.event.type != YAML_STREAM_END_EVENT) {
        if (r.event.type != YAML_DOCUMENT_START_EVENT || !next_event(&r)) continue;
        const struct node *root = read_node(&r, 0);
        if (!root || root->kind == NODE_NULL) continue;
        if (document->root != &nothing)
            document_fail(document, root,
                          "a second YAML document starts here; remove the --- above");
        document->root = root;
    }
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    return document_ok(document) || document_fail(document, NULL, "out of memory");
}
