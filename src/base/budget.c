#include "base/budget.h"

#include <assert.h>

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

static bool has_room(const struct claim *claim) {
    const struct budget *budget = claim->budget;
    if (claim->is_body) {
        /* A body grows only if it could finish beside all the half-read ones. So one of them can
         * always finish, and they cannot deadlock. A sixteenth is left for buffers that last, such
         * as those of open streams. */
        size_t share = budget_body_share(budget->limit);
        bool can_finish = budget->partial == claim->partial ||
                          fits(budget->partial, claim->rest, share - budget->limit / 16);
        return can_finish && fits(budget->used, claim->step, share);
    }
    bool may_lead = !budget->leader || budget->leader == claim;
    return fits(budget->used, claim->step, may_lead ? budget->limit : budget->limit / 8 * 7);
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

bool claim_body(struct claim *claim, size_t step, size_t rest) {
    claim->is_body = true;
    claim->step = step;
    claim->rest = rest;
    if (!ask(claim)) return false;
    claim->partial += step;
    claim->budget->partial += step;
    return true;
}

bool claim_work(struct claim *claim, size_t step) {
    struct budget *budget = claim->budget;
    claim->is_body = false;
    claim->step = step;
    if (!ask(claim)) return false;
    if (!fits(budget->used, step, budget->limit / 8 * 7)) budget->leader = claim;
    return true;
}

void claim_end(struct claim *claim) {
    struct budget *budget = claim->budget;
    bool made_room = claim->partial > 0 || budget->leader == claim;
    list_remove(&claim->node);
    budget->partial -= claim->partial;
    claim->partial = 0;
    if (budget->leader == claim) budget->leader = NULL;
    if (made_room) budget_release(budget, 0);
}
