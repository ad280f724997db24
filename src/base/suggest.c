#include "base/suggest.h"

#define LONGEST_WORD 63

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* Edits from one word to the other, where swapping two neighbours is one edit. */
static size_t edit_distance(spw_span a, spw_span b) {
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a.len; i++) {
        for (size_t j = 0; j <= b.len; j++) {
            size_t best = i + j;
            if (i && j) {
                bool differ = to_lower(a.ptr[i - 1]) != to_lower(b.ptr[j - 1]);
                best = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                             (size_t)cost[i - 1][j - 1] + differ);
            }
            if (i > 1 && j > 1 && a.ptr[i - 1] == b.ptr[j - 2] && a.ptr[i - 2] == b.ptr[j - 1])
                best = least(best, (size_t)cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[a.len][b.len];
}

void suggest_consider(struct suggestion *s, spw_span candidate) {
    if (!s->typed.len || !candidate.len || s->typed.len > LONGEST_WORD ||
        candidate.len > LONGEST_WORD)
        return;
    size_t distance = edit_distance(s->typed, candidate);
    bool contained = least(s->typed.len, candidate.len) >= 3 &&
                     (span_find(candidate, s->typed) || span_find(s->typed, candidate));
    if (!contained && distance > (s->typed.len + 2) / 3) return;
    if (s->best.ptr && distance >= s->distance) return;
    s->best = candidate;
    s->distance = distance;
}

spw_span suggest_from(spw_span typed, const char *list) {
    struct suggestion suggestion = {.typed = typed};
    for (spw_span rest = span_of(list); rest.len;)
        suggest_consider(&suggestion, span_cut(&rest, '|'));
    return suggestion.best;
}
