#include "core/policy/policy.h"

const char *spw_reason_name(spw_reason reason) {
#define NAME(id, number, name, fault, first, max, after) [number] = {name},
    static const char names[][20] = {SPW_REASONS(NAME)};
    return (unsigned)reason < SPW_REASON_COUNT ? names[reason] : "unknown";
}

spw_fault spw_reason_fault(spw_reason reason) {
#define FAULT(id, number, name, fault, first, max, after) [number] = (fault),
    static const spw_fault faults[] = {SPW_REASONS(FAULT)};
    return (unsigned)reason < SPW_REASON_COUNT ? faults[reason] : SPW_FAULT_TARGET;
}

void spw_policy_defaults(spw_policy *policy) {
#define BENCH(id, number, name, fault, first, max, after)                                          \
    [number] = {(first)*INT64_C(1000), (max)*INT64_C(1000), (after)},
    *policy = (spw_policy){.guard = SPW_GUARD_DEFAULTS,
                           .max_wait_ms = 10000,
                           .max_stated_ms = 900000,
                           .bench = {SPW_REASONS(BENCH)}};
}
