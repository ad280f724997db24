#include "core/millis.h"

#include <stdio.h>

spw_duration_text spw_duration_format(int64_t ms) {
    static const struct {
        int64_t from_ms, tenth_ms;
        char name[4];
    } units[] = {{7200000, 360000, "h"}, {120000, 6000, "min"}, {1000, 100, "s"}};
    spw_duration_text out;
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (ms < units[i].from_ms) continue;
        long long tenths = ms_add(ms, units[i].tenth_ms / 2) / units[i].tenth_ms;
        if (tenths % 10)
            snprintf(out.text, sizeof out.text, "%lld.%lld %s", tenths / 10, tenths % 10,
                     units[i].name);
        else
            snprintf(out.text, sizeof out.text, "%lld %s", tenths / 10, units[i].name);
        return out;
    }
    snprintf(out.text, sizeof out.text, "%lld ms", (long long)ms);
    return out;
}
