/* Giving freed memory back to the system. The heap keeps it, which makes the next request cheap,
 * but a small host needs it back after a burst, and it must not add to the ceiling. */
#ifndef SPILLWAY_GATEWAY_STATE_HEAP_H
#define SPILLWAY_GATEWAY_STATE_HEAP_H

#include "base/budget.h"

void heap_prepare(void);
void heap_trim(struct budget *budget);
/* Before buffers take `bytes` more: trims if the process would otherwise outgrow the ceiling. */
void heap_make_room(struct budget *budget, size_t bytes);

#endif
