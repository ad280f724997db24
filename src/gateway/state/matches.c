#include "gateway/state/matches.h"

/* Names that no provider knows are without end, so those that have never answered go first. */
static struct match *least_needed(struct matches *matches) {
    struct match *least = matches->all;
    for (struct match *match = least; match < matches->all + matches->count; match++) {
        bool has_answered = match->target->answered_ms != 0;
        if (has_answered == (least->target->answered_ms != 0) ? match->used < least->used
                                                              : !has_answered)
            least = match;
    }
    return least;
}

struct target *matches_get(struct matches *matches, const struct link *link, uint64_t pattern,
                           spw_memory *memory) {
    uint64_t identity = target_identity(link);
    for (struct match *match = matches->all; match < matches->all + matches->count; match++) {
        if (match->identity != identity) continue;
        match->used = ++matches->uses;
        return match->target;
    }
    struct target *target = target_new(link);
    if (!target) return NULL;
    struct match *place =
        matches->count < MAX_MATCHES ? &matches->all[matches->count++] : least_needed(matches);
    if (place->target) {
        spw_memory_forget(memory, &place->target->core);
        target_release(place->target);
    }
    target->refs++;
    *place = (struct match){identity, ++matches->uses, pattern, target};
    return target;
}

void matches_free(struct matches *matches) {
    for (size_t i = 0; i < matches->count; i++) target_release(matches->all[i].target);
}
