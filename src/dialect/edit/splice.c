#include "dialect/edit/splice.h"

#include <assert.h>

void splice_begin(struct splice *splice, spw_span source, struct budget *budget) {
    *splice =
        (struct splice){source, source.ptr, .pieces.bytes.budget = budget, .added.budget = budget};
}

static void add_piece(struct splice *splice, spw_span piece) {
    if (piece.len) vector_push(&splice->pieces, piece);
}

static void add_source(struct splice *splice, const char *to) {
    for (; splice->loans != splice->loans_end; splice->loans++) {
        const char *mark = splice->source.ptr + splice->loans->at;
        if (mark >= to) break;
        if (mark < splice->kept_from) continue; /* it was in what has been removed */
        add_piece(splice, span_between(splice->kept_from, mark));
        add_piece(splice, splice->loans->text);
        splice->kept_from = mark + 1;
    }
    add_piece(splice, span_between(splice->kept_from, to));
}

struct buffer *splice_replace(struct splice *splice, spw_span old) {
    assert(old.ptr >= splice->kept_from && span_end(old) <= span_end(splice->source));
    add_piece(splice, (spw_span){NULL, splice->added.len - splice->added_listed});
    splice->added_listed = splice->added.len;
    add_source(splice, old.ptr);
    splice->kept_from = span_end(old);
    return &splice->added;
}

bool splice_end(struct splice *splice) {
    splice_replace(splice, (spw_span){span_end(splice->source), 0});
    if (splice->pieces.bytes.failed || splice->added.failed) return false;
    spw_span *pieces = splice->pieces.items;
    const char *added = splice->added.data;
    for (size_t i = 0; i < vector_count(&splice->pieces); i++) {
        if (pieces[i].ptr) continue;
        pieces[i].ptr = added;
        added += pieces[i].len;
    }
    return true;
}

void splice_copy(struct buffer *out, const struct splice *splice) {
    for (size_t i = 0; i < vector_count(&splice->pieces); i++)
        buffer_add(out, splice->pieces.items[i]);
}

void splice_free(struct splice *splice) {
    vector_free(&splice->pieces);
    buffer_free(&splice->added);
}

struct splice_walk splice_enter(struct splice *splice, spw_span container) {
    return (struct splice_walk){splice, span_trim(container).ptr + 1, false, false};
}

void splice_keep(struct splice_walk *walk, spw_span entry) {
    /* The comma before it has nothing left to follow. */
    if (walk->any_seen && !walk->any_kept)
        splice_replace(walk->splice, span_between(walk->previous_end, entry.ptr));
    walk->previous_end = span_end(entry);
    walk->any_seen = walk->any_kept = true;
}

void splice_remove(struct splice_walk *walk, spw_span entry) {
    splice_replace(walk->splice, span_between(walk->previous_end, span_end(entry)));
    walk->previous_end = span_end(entry);
    walk->any_seen = true;
}

struct buffer *splice_append(struct splice_walk *walk) {
    struct buffer *out = splice_replace(walk->splice, (spw_span){walk->previous_end, 0});
    if (walk->any_kept) buffer_putc(out, ',');
    walk->any_kept = true;
    return out;
}
