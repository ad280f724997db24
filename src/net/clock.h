/* The wall's clock. Waits use the loop's, which never jumps. */
#ifndef SPILLWAY_NET_CLOCK_H
#define SPILLWAY_NET_CLOCK_H

#include <uv.h>

static inline int64_t unix_now_ms(void) {
    uv_timeval64_t now = {0};
    uv_gettimeofday(&now);
    return now.tv_sec * 1000 + now.tv_usec / 1000;
}

#endif
