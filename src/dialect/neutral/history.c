#include "dialect/neutral/history.h"

#include "dialect/neutral/names.h"

#define MAX_PROBES 32 /* so that ids which are made to collide cost no time */
#define NO_RESULT "The call was interrupted, and has no result."
#define NO_CALL "The result of an earlier tool call:"

/* The calls so far, by the hash of their ids. Each slot is one more than a call's place, or 0. */
struct calls {
    struct part *parts;
    uint32_t *slots;
    size_t slot_count;
};

/* The slot of the latest call with this id, or else one to put it in. */
static uint32_t *slot_of(const struct calls *calls, spw_span id) {
    size_t slot = (size_t)(name_hash(id, 0) % calls->slot_count);
    for (int probe = 0; probe < MAX_PROBES && calls->slots[slot]; probe++) {
        if (span_equal(calls->parts[calls->slots[slot] - 1].id, id)) break;
        slot = (slot + 1) % calls->slot_count;
    }
    return &calls->slots[slot];
}

/* `turn` is where the assistant's latest turn starts. Calls of one turn may share an id, and their
 * results then come in order. */
static void pair_result(struct part *result, struct part *latest, const struct part *turn) {
    if (latest < turn || latest->is_paired) return;
    struct part *call = latest;
    for (int back = 0; back < MAX_PROBES && latest - back > turn; back++) {
        struct part *earlier = latest - back - 1;
        if (earlier->kind == PART_CALL && !earlier->is_paired &&
            span_equal(earlier->id, result->id))
            call = earlier;
    }
    result->repeat = call->repeat;
    result->is_paired = call->is_paired = true;
}

/* Some providers number their calls afresh in every turn, and others refuse a repeated id. */
static void pair_up(const struct calls *calls, size_t count) {
    const struct part *turn = calls->parts;
    for (size_t i = 0; i < count; i++) {
        struct part *part = &calls->parts[i];
        if (i && part->role == ROLE_ASSISTANT && part[-1].role != ROLE_ASSISTANT) turn = part;
        if (part->kind != PART_CALL && part->kind != PART_RESULT) continue;
        uint32_t *slot = slot_of(calls, part->id);
        struct part *latest = *slot ? &calls->parts[*slot - 1] : NULL;
        bool is_known = latest && span_equal(latest->id, part->id);
        if (part->kind == PART_RESULT) {
            if (is_known) pair_result(part, latest, turn);
            continue;
        }
        if (is_known) part->repeat = latest->repeat + 1;
        *slot = (uint32_t)i + 1;
    }
}

static void add_missing_results(struct prompt *prompt, struct parts turn) {
    EACH_PART (call, turn) {
        if (call->kind != PART_CALL || call->is_paired) continue;
        prompt_add(prompt,
                   (struct part){.kind = PART_RESULT, .id = call->id, .repeat = call->repeat});
        prompt_add_text(prompt, (struct part){.role = ROLE_USER, .in_result = true},
                        SPAN(NO_RESULT));
    }
}

static void add_turn(struct prompt *prompt, struct parts turn) {
    bool in_stray = false;
    EACH_PART (part, turn) {
        struct part copy = *part;
        if (part->kind == PART_RESULT) in_stray = !part->is_paired;
        copy.in_result &= !in_stray;
        if (part->kind == PART_RESULT && in_stray)
            copy = (struct part){.kind = PART_TEXT, .role = ROLE_USER, .text = SPAN(NO_CALL)};
        vector_push(&prompt->parts, copy);
    }
    add_missing_results(prompt, turn);
}

static bool is_all_paired(struct parts parts) {
    EACH_PART (part, parts)
        if ((part->kind == PART_CALL || part->kind == PART_RESULT) && !part->is_paired)
            return false;
    return true;
}

void history_settle(struct prompt *prompt) {
    struct parts rest = prompt_parts(prompt);
    if (is_all_paired(rest)) return;
    size_t count = vector_count(&prompt->parts), slot_count = 2 * count + 1;
    VECTOR(uint32_t) slots = {.bytes.budget = prompt->parts.bytes.budget};
    prompt->parts.bytes.failed |= !vector_reserve(&slots, slot_count);
    if (slots.items) {
        memset(slots.items, 0, slot_count * sizeof *slots.items);
        pair_up(&(struct calls){prompt->parts.items, slots.items, slot_count}, count);
    }
    vector_free(&slots);
    if (prompt->parts.bytes.failed || is_all_paired(rest)) return;

    struct buffer old = buffer_take(&prompt->parts.bytes);
    while (rest.first != rest.end) add_turn(prompt, parts_take_turn(&rest));
    buffer_free(&old);
}
