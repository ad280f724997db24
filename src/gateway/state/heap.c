#include "gateway/state/heap.h"

#include <uv.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#define IDLE_RESIDENT ((size_t)12 << 20)

void heap_prepare(void) {
#ifdef __GLIBC__
    /* Up to a million tokens, a body reuses warm pages. A larger one gets a mapping of its own,
     * which grows without a copy. */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    /* Each of libcurl's large buffers would have the fast bins merged first. */
    mallopt(M_MXFAST, 0);
#endif
}

void heap_trim(struct budget *budget) {
    budget->freed = 0;
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void heap_make_room(struct budget *budget, size_t bytes) {
    size_t resident;
    if (budget->freed >= BUDGET_STRIDE && uv_resident_set_memory(&resident) == 0 &&
        resident + bytes > budget->limit + IDLE_RESIDENT)
        heap_trim(budget);
}
