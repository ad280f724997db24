#include "gateway/state/pauses.h"
#include "base/index.h"
#include "core/millis.h"

#define MAX_PAUSES 1024

static int64_t left_ms(const struct pause *pause, int64_t now_ms) {
    return pause->health.benched ? ms_until(pause->health.until_ms, now_ms) : 0;
}

struct pause *pauses_get(struct pauses *pauses, uint64_t name, int64_t now_ms) {
    size_t count = vector_count(&pauses->all), spare = count;
    for (size_t i = 0; i < count; i++) {
        if (pauses->all.items[i].name == name) return &pauses->all.items[i];
        if (!left_ms(&pauses->all.items[i], now_ms)) spare = i;
    }
    if (count == MAX_PAUSES && spare == count) return NULL;
    if (count == MAX_PAUSES) vector_remove(&pauses->all, spare);
    pauses->all.bytes.failed = false;
    vector_push(&pauses->all, (struct pause){.name = name});
    return pauses->all.bytes.failed ? NULL : vector_end(&pauses->all) - 1;
}

int64_t pauses_left_ms(const struct pauses *pauses, const char *label, int64_t now_ms) {
    uint64_t name = vector_count(&pauses->all) ? name_hash_nocase(span_of(label)) : 0;
    for (size_t i = 0; i < vector_count(&pauses->all); i++)
        if (pauses->all.items[i].name == name) return left_ms(&pauses->all.items[i], now_ms);
    return 0;
}
