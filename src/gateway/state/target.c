#include "gateway/state/target.h"

#include "base/index.h"
#include "core/millis.h"

#include <stdlib.h>

uint64_t target_identity(const struct link *link) {
    return name_hash(span_of(link->label), link->provider->identity);
}

struct target *target_new(const struct link *link) {
    int keys = link->provider->key_count ? link->provider->key_count : 1;
    size_t size = sizeof(struct target) + (size_t)(1 + keys) * sizeof(struct cause),
           length = strlen(link->label);
    struct target *target = calloc(1, size + length + 1);
    if (!target) return NULL;
    spw_target_init(&target->core, keys);
    target->identity = target_identity(link);
    target->label = memcpy((char *)target + size, link->label, length);
    return target;
}

struct target *target_for(struct target *target, const struct link *link, enum purpose purpose) {
    if (purpose == PURPOSE_ANSWER) return target;
    if (!target->asides[purpose]) target->asides[purpose] = target_new(link);
    return target->asides[purpose];
}

struct target *target_shown(struct target *target) {
    struct target *embedder = target->asides[PURPOSE_EMBED];
    return embedder && target->core.tried_ms == SPW_LONG_AGO ? embedder : target;
}

void target_reset(struct target *target, spw_memory *memory) {
    spw_target_reset(&target->core);
    vector_free(&target->lessons.list);
    spw_memory_forget(memory, &target->core);
    for (size_t i = 0; i < PURPOSES; i++)
        if (target->asides[i]) target_reset(target->asides[i], memory);
}

void target_release(struct target *target) {
    if (--target->refs > 0) return;
    for (size_t i = 0; i < PURPOSES; i++)
        if (target->asides[i]) target_release(target->asides[i]);
    vector_free(&target->lessons.list);
    free(target);
}

struct cause *target_cause(struct target *target, const spw_health *health) {
    if (health == &target->core.health) return &target->causes[0];
    return &target->causes[1 + (health - target->core.keys)];
}

const spw_health *target_blamed_health(const struct target *target, spw_reason reason, int key) {
    return spw_reason_fault(reason) == SPW_FAULT_KEY ? &target->core.keys[key]
                                                     : &target->core.health;
}
