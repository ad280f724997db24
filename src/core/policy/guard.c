#include "core/millis.h"
#include "core/policy/policy.h"

#include <stdio.h>
#include <string.h>

int spw_guard_init(spw_guard *guard, const spw_guard_config *config) {
    static const spw_guard_config defaults = SPW_GUARD_DEFAULTS;
    spw_guard_config chosen = config ? *config : defaults;
    if (!guard || chosen.throttle_ms < 0 || chosen.window_ms <= 0 || chosen.limit < 1 ||
        chosen.limit > SPW_GUARD_MAX_LIMIT)
        return -1;
    *guard = (spw_guard){.config = chosen, .latest_ms = SPW_LONG_AGO};
    return 0;
}

/* How much of `span_ms` is left, counted from an activation. */
static int64_t remainder_ms(int64_t activation_ms, int64_t span_ms, int64_t now_ms) {
    return ms_until(span_ms, ms_until(now_ms, activation_ms));
}

spw_verdict spw_guard_peek(const spw_guard *guard, int64_t now_ms) {
    const spw_guard_config *config = &guard->config;
    now_ms = ms_max(now_ms, guard->latest_ms);
    if (guard->count >= config->limit) {
        int64_t oldest_ms = guard->activations_ms[guard->count - config->limit];
        int64_t wait_ms = remainder_ms(oldest_ms, config->window_ms, now_ms);
        if (wait_ms > 0) return (spw_verdict){SPW_TRIPPED, wait_ms};
    }
    if (guard->count > 0) {
        /* A forgotten activation throttles nothing. */
        int64_t gap_ms = ms_min(config->throttle_ms, config->window_ms);
        int64_t wait_ms = remainder_ms(guard->activations_ms[guard->count - 1], gap_ms, now_ms);
        if (wait_ms > 0) return (spw_verdict){SPW_WAIT, wait_ms};
    }
    return (spw_verdict){SPW_GO, 0};
}

void spw_guard_record(spw_guard *guard, int64_t at_ms) {
    int64_t *times = guard->activations_ms;
    /* Only the newest `limit` activations can decide anything. */
    if (guard->count == guard->config.limit) {
        if (at_ms <= times[0]) return;
        guard->count--;
        memmove(times, times + 1, (size_t)guard->count * sizeof *times);
    }
    int place = guard->count++;
    for (; place > 0 && times[place - 1] > at_ms; place--) times[place] = times[place - 1];
    times[place] = at_ms;
}

spw_verdict spw_guard_try(spw_guard *guard, int64_t now_ms) {
    guard->latest_ms = ms_max(now_ms, guard->latest_ms);
    spw_verdict verdict = spw_guard_peek(guard, guard->latest_ms);
    if (verdict.kind == SPW_GO) spw_guard_record(guard, guard->latest_ms);
    return verdict;
}

size_t spw_guard_message(const spw_guard *guard, spw_verdict verdict, char *out, size_t size) {
    const spw_guard_config *config = &guard->config;
    spw_duration_text wait = spw_duration_format(verdict.wait_ms);
    spw_duration_text throttle = spw_duration_format(config->throttle_ms);
    spw_duration_text window = spw_duration_format(config->window_ms);
    int length = 0;
    if (verdict.kind == SPW_WAIT)
        length = snprintf(out, size, "waiting %s before the next fallback (at least %s apart)",
                          wait.text, throttle.text);
    else if (verdict.kind == SPW_TRIPPED)
        length = snprintf(out, size, "breaker tripped: %d fallback%s within %s; no more for %s",
                          config->limit, config->limit == 1 ? "" : "s", window.text, wait.text);
    else if (size > 0)
        out[0] = '\0';
    return (size_t)length;
}
