#include "core/policy/policy.h"

#include <string.h>

size_t spw_memory_size(void) { return sizeof(spw_memory); }

spw_memory *spw_memory_init(void *storage) { return memset(storage, 0, sizeof(spw_memory)); }

const spw_caller *spw_memory_caller(const spw_memory *memory, int index) {
    const spw_callers *all = &memory->callers;
    if (index < 0) return NULL;
    if (index < all->caller_count) return &all->callers[index];
    index -= all->caller_count;
    if (index < all->client_count) return &all->clients[index];
    return index == all->client_count && all->crowded ? &all->crowd : NULL;
}
