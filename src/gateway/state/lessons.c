#include "gateway/state/lessons.h"

/* What suits one conversation or one value goes first: there is no end of those. */
static size_t least_needed(const struct lessons *lessons) {
    for (size_t i = 0; i < vector_count(&lessons->list); i++) {
        const struct repair *repair = &lessons->list.items[i].repair;
        if (repair->reach != REACH_ALL || (repair->value && repair->kind != REPAIR_DIALECT))
            return i;
    }
    return 0;
}

void lessons_learn(struct lessons *lessons, const struct repair *repair, uint64_t caller) {
    struct lesson lesson = {*repair, repair->reach == REACH_ALL ? 0 : caller};
    size_t count = vector_count(&lessons->list);
    if (repair->reach == REACH_REQUEST) return;
    for (size_t i = 0; i < count; i++)
        if (lessons->list.items[i].caller == lesson.caller &&
            repair_hash(&lessons->list.items[i].repair) == repair_hash(repair))
            return;
    if (count == MAX_LESSONS) vector_remove(&lessons->list, least_needed(lessons));
    vector_push(&lessons->list, lesson);
}

void lessons_recall(const struct lessons *lessons, uint64_t caller, struct repairs *out) {
    for (size_t i = 0; i < vector_count(&lessons->list); i++) {
        const struct lesson *lesson = &lessons->list.items[i];
        if (lesson->repair.reach == REACH_ALL || lesson->caller == caller)
            vector_push(&out->list, lesson->repair);
    }
}
