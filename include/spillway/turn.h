/* The turn: a walk with room to grow. It follows the same policy through the same calls, and adds
 * the rules that need more state than the walk's structs can hold.
 *
 * Both types here are opaque. Ask for the size at run time, and give storage that is aligned as
 * malloc's is. Neither may be copied or moved, and neither needs to be destroyed. */
#ifndef SPILLWAY_TURN_H
#define SPILLWAY_TURN_H

#include "walk.h"

/* What is remembered from one turn to the next. It takes the place of a route's `callers`. */
typedef struct spw_memory spw_memory;

SPW_API size_t spw_memory_size(void);
SPW_API spw_memory *spw_memory_init(void *storage);
/* Those who failed lately, from 0 on; NULL after the last. */
SPW_API const spw_caller *spw_memory_caller(const spw_memory *memory, int index);

typedef struct spw_turn spw_turn;

SPW_API size_t spw_turn_size(void);
/* NULL where spw_walk_begin would fail. `memory` outlives the turn. */
SPW_API spw_turn *spw_turn_begin(void *storage, const spw_route *route, const spw_request *request,
                                 spw_memory *memory, int64_t now_ms);
/* For the fields that a walk's caller may read. */
SPW_API const spw_walk *spw_turn_walk(const spw_turn *turn);

/* Each of these is as its namesake in walk.h. */
SPW_API spw_move spw_turn_next(spw_turn *turn, int64_t now_ms);
SPW_API spw_change spw_turn_content(spw_turn *turn);
SPW_API spw_change spw_turn_report(spw_turn *turn, spw_reason reason, int64_t stated_ms,
                                   int64_t now_ms);
SPW_API void spw_turn_decline(spw_turn *turn);
SPW_API int64_t spw_turn_fail(spw_turn *turn, int64_t now_ms);
SPW_API void spw_turn_cancel(spw_turn *turn, int64_t now_ms);

#endif
