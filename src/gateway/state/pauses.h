/* Targets and providers that a person has taken out, by name. A pause is a stated wait, and so
 * travels as a bench does. */
#ifndef SPILLWAY_GATEWAY_STATE_PAUSES_H
#define SPILLWAY_GATEWAY_STATE_PAUSES_H

#include "base/vector.h"
#include "config/config.h"

#define UNTIL_RESET_MS (INT64_C(3650) * 86400000)

struct pause {
    uint64_t name; /* a hash */
    uint64_t version;
    spw_health health;
};

/* All zeros is none. */
struct pauses {
    VECTOR(struct pause) all;
};

/* Makes one that is not in force, if need be. NULL if there is no room. It lasts until the next
 * call. */
struct pause *pauses_get(struct pauses *pauses, uint64_t name, int64_t now_ms);
/* How long this name stays paused; 0 if it is not. */
int64_t pauses_left_ms(const struct pauses *pauses, const char *label, int64_t now_ms);

#endif
