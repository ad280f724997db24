#include "gateway/state/rejections.h"

#include <stdlib.h>

struct rejection *rejections_find(struct rejections *rejections, uint64_t key) {
    for (size_t i = 0; i < KEPT_REJECTIONS && rejections->kept[i]; i++) {
        if (rejections->kept[i]->key != key) continue;
        rejections->kept[i]->used = ++rejections->uses;
        return rejections->kept[i];
    }
    return NULL;
}

struct rejection *rejections_add(struct rejections *rejections, uint64_t key) {
    struct rejection *known = rejections_find(rejections, key), **place = rejections->kept;
    if (known) return known;
    for (size_t i = 1; i < KEPT_REJECTIONS && *place; i++)
        if (!rejections->kept[i] || rejections->kept[i]->used < (*place)->used)
            place = &rejections->kept[i];
    if (!*place) *place = calloc(1, sizeof **place);
    if (!*place) return NULL;
    (*place)->key = key;
    (*place)->used = ++rejections->uses;
    return *place;
}

void rejections_free(struct rejections *rejections) {
    for (size_t i = 0; i < KEPT_REJECTIONS && rejections->kept[i]; i++) {
        buffer_free(&rejections->kept[i]->body);
        free(rejections->kept[i]);
    }
}
