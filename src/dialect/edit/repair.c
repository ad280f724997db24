#include "dialect/edit/repair.h"

#include "dialect/edit/quirks.h"
#include "dialect/neutral/names.h"

uint64_t repair_hash_value(spw_span value) { return name_hash(value, 0) | 1; }

uint64_t repair_hash(const struct repair *repair) {
    uint64_t numbers[] = {repair->kind, dialect_index(repair->dialect), repair->value,
                          (uint64_t)repair->amount};
    return name_hash(span_of(repair->name),
                     name_hash((spw_span){(const char *)numbers, sizeof numbers}, 0));
}

void repair_describe(struct buffer *out, const struct repair *repair) {
    const char *name = repair->name;
    switch (repair->kind) {
    case REPAIR_LIMIT:
        buffer_printf(out, "lowers %s to %lld", name, (long long)repair->amount);
        break;
    case REPAIR_QUIRK:
        buffer_printf(out, "applies the quirk %s",
                      quirk_names().of[__builtin_ctzll((uint64_t)repair->amount)]);
        break;
    case REPAIR_DIALECT:
        buffer_printf(out, "uses %s for %s", dialects[repair->amount]->name, repair->dialect->name);
        if (repair->value) buffer_printf(out, " with %s", name);
        break;
    case REPAIR_SEAL: buffer_puts(out, "leaves out another's reasoning"); break;
    default: buffer_printf(out, "leaves out %s%s", repair->value ? "one value of " : "", name);
    }
    if (repair->reach == REACH_CONVERSATION) buffer_puts(out, ", in one conversation");
}
