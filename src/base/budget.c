#include "base/budget.h"

#include <assert.h>

#define LEFT_FREE 16

void budget_init(struct budget *budget, size_t limit, void (*on_release)(struct budget *)) {
    *budget = (struct budget){.limit = limit, .on_release = on_release};
    list_init(&budget->waiting);
}

void budget_expect(struct budget *budget, size_t bytes) {
    budget->grown += bytes;
    if (budget->grown < BUDGET_STRIDE) return;
    budget->grown = 0;
    if (budget->on_growth) budget->on_growth(budget, bytes);
}

void budget_release(struct budget *budget, size_t bytes) {
    assert(bytes <= budget->used);
    budget->used -= bytes;
    budget->freed += bytes;
    if (budget->on_release) budget->on_release(budget);
}

static bool fits(size_t held, size_t more, size_t ceiling) {
    return held <= ceiling && more <= ceiling - held;
}

bool budget_is_ample(const struct budget *budget, size_t bytes) {
    return list_empty(&budget->waiting) && fits(budget->used, bytes, budget->limit / 4);
}

/* One who would hold `size` leaves LEFT_FREE times that, or `most`. */
static bool leaves_room(size_t used, size_t step, size_t size, size_t ceiling, size_t most) {
    return fits(used, step, ceiling - (size < most / LEFT_FREE ? size * LEFT_FREE : most));
}

bool budget_allows(const struct budget *budget, size_t step, size_t size) {
    return leaves_room(budget->used, step, size, budget->limit, budget->limit / 64);
}

static size_t size_after(const struct claim *claim) {
    return claim->held + claim->partial + claim->unproven + claim->step;
}

/* A body grows if it could finish beside all the half-read ones. So one of them can always finish,
 * and they cannot deadlock. A sixteenth is left for buffers that last, as those of streams do. */
static bool can_finish(const struct claim *claim) {
    const struct budget *budget = claim->budget;
    size_t share = budget_body_share(budget->limit);
    return budget->partial == claim->partial ||
           fits(budget->partial, claim->rest, share - budget->limit / 16);
}

/* One of unknown length is most likely small, and may start in an eighth that is kept for that. */
static bool may_gamble(const struct claim *claim) {
    const struct budget *budget = claim->budget;
    size_t eighth = budget->limit / 8;
    return !claim->is_sized &&
           leaves_room(budget->unproven, claim->step, size_after(claim), eighth, eighth);
}

static bool has_room(const struct claim *claim) {
    const struct budget *budget = claim->budget;
    size_t size = size_after(claim), limit = budget->limit;
    if (!budget_allows(budget, claim->step, size)) return false;
    if (!claim->is_body)
        return !budget->leader || budget->leader == claim ||
               leaves_room(budget->used, claim->step, size, limit, limit / 8);
    if (claim->is_sized) size += claim->rest - claim->step;
    return (can_finish(claim) || may_gamble(claim)) &&
           leaves_room(budget->used - budget->unproven, claim->step, size, limit, limit / 4);
}

static bool ask(struct claim *claim) {
    if (has_room(claim)) {
        list_remove(&claim->node);
        return true;
    }
    if (!claim_is_waiting(claim)) list_append(&claim->budget->waiting, &claim->node);
    return false;
}

void budget_wake(struct budget *budget) {
    /* A callback may end any claim, so the queue is emptied into a list of its own first. */
    struct list round;
    list_init(&round);
    while (!list_empty(&budget->waiting)) list_append(&round, budget->waiting.next);
    while (!list_empty(&round)) {
        struct claim *claim = CONTAINER_OF(round.next, struct claim, node);
        list_remove(&claim->node);
        if (ask(claim)) claim->on_room(claim);
    }
}

void claim_init(struct claim *claim, struct budget *budget, void (*on_room)(struct claim *)) {
    *claim = (struct claim){.budget = budget, .on_room = on_room};
    list_init(&claim->node);
}

bool claim_body(struct claim *claim, size_t step, size_t rest, bool is_sized) {
    struct budget *budget = claim->budget;
    claim->is_body = true;
    claim->is_sized = is_sized;
    claim->step = step;
    claim->rest = rest;
    if (!ask(claim)) return false;
    if (can_finish(claim)) {
        claim->partial += step;
        budget->partial += step;
    } else {
        claim->unproven += step;
        budget->unproven += step;
    }
    return true;
}

bool claim_work(struct claim *claim, size_t step, size_t held) {
    struct budget *budget = claim->budget;
    claim->is_body = false;
    claim->step = step;
    claim->held = held;
    if (!ask(claim)) return false;
    if (!leaves_room(budget->used, step, size_after(claim), budget->limit, budget->limit / 8))
        budget->leader = claim;
    return true;
}

bool claim_is_deadlocked(const struct claim *claim) {
    const struct budget *budget = claim->budget;
    size_t held = 0;
    for (struct list *node = budget->waiting.next; node != &budget->waiting; node = node->next) {
        const struct claim *other = CONTAINER_OF(node, struct claim, node);
        held += size_after(other) - other->step;
    }
    /* A leader that waits keeps the last eighth from the others. */
    bool is_shut_out =
        budget->leader && budget->leader != claim && claim_is_waiting(budget->leader);
    return !leaves_room(held, claim->step, size_after(claim), budget->limit,
                        budget->limit / (is_shut_out ? 8 : 64));
}

void claim_end(struct claim *claim) {
    struct budget *budget = claim->budget;
    bool made_room = claim->partial || claim->unproven || budget->leader == claim;
    list_remove(&claim->node);
    budget->partial -= claim->partial;
    budget->unproven -= claim->unproven;
    claim->partial = claim->unproven = claim->held = 0;
    if (budget->leader == claim) budget->leader = NULL;
    if (made_room) budget_release(budget, 0);
}
