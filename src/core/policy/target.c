#include "core/millis.h"
#include "core/policy/policy.h"

int spw_target_init(spw_target *target, int key_count) {
    if (key_count < 1 || key_count > SPW_MAX_KEYS) return -1;
    *target = (spw_target){.key_count = key_count, .tried_ms = SPW_LONG_AGO};
    spw_target_reset(target);
    return 0;
}

static void reset_health(spw_health *health) {
    *health = (spw_health){.early_try_ms = SPW_LONG_AGO, .generation = health->generation + 1};
}

void spw_target_reset(spw_target *target) {
    reset_health(&target->health);
    for (int i = 0; i < target->key_count; i++) reset_health(&target->keys[i]);
    for (int i = 0; i < SPW_MAX_REJECTIONS; i++)
        target->rejections[i] = (spw_rejection){.until_ms = SPW_LONG_AGO};
    target->failed_ms = target->rejects_until_ms = SPW_LONG_AGO;
}

bool spw_target_is_probed(const spw_target *target) {
    for (int i = 0; i < target->key_count; i++)
        if (target->keys[i].probing) return true;
    return target->health.probing;
}

const spw_health *spw_target_obstacle(const spw_target *target, int64_t now_ms) {
    const spw_health *key = &target->keys[0];
    for (int i = 0; key && i < target->key_count; i++) {
        if (spw_health_admits(&target->keys[i], now_ms))
            key = NULL;
        else if (target->keys[i].until_ms < key->until_ms)
            key = &target->keys[i];
    }
    if (spw_health_admits(&target->health, now_ms)) return key;
    return key && key->until_ms > target->health.until_ms ? key : &target->health;
}

int spw_rejection_find(spw_target *target, uint64_t fingerprint, int64_t now_ms) {
    for (int i = 0; i < SPW_MAX_REJECTIONS; i++) {
        spw_rejection *rejection = &target->rejections[i];
        if (now_ms < rejection->until_ms && rejection->fingerprint == fingerprint) {
            rejection->used_ms = now_ms;
            return i;
        }
    }
    return -1;
}

/* A request that is being replayed keeps its slot, however many others are rejected. */
static int least_used_slot(const spw_target *target, int64_t now_ms) {
    int slot = 0;
    for (int i = 0; i < SPW_MAX_REJECTIONS; i++) {
        if (now_ms >= target->rejections[i].until_ms) return i;
        if (target->rejections[i].used_ms < target->rejections[slot].used_ms) slot = i;
    }
    return slot;
}

int spw_rejection_add(spw_target *target, uint64_t fingerprint, spw_reason reason,
                      int64_t window_ms, int64_t now_ms) {
    int slot = spw_rejection_find(target, fingerprint, now_ms);
    if (slot < 0) slot = least_used_slot(target, now_ms);
    int64_t until_ms = ms_add(now_ms, window_ms);
    target->rejections[slot] = (spw_rejection){fingerprint, until_ms, now_ms, reason};
    target->rejects_until_ms = ms_max(target->rejects_until_ms, until_ms);
    return slot;
}
