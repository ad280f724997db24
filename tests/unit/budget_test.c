#include "base/budget.h"
#include "unit/check.h"

#define BODIES 100
#define LIMIT ((size_t)64 << 20)

/* Bodies arrive in any order and in any steps, beside memory that is never given back. */
TEST(half_read_bodies_cannot_deadlock) {
    for (uint64_t seed = 1; seed <= 100; seed++) {
        uint64_t dice = seed;
        struct budget budget;
        struct claim claims[BODIES];
        size_t left[BODIES], usual_step = (size_t)4096 << roll(&dice, 8);
        budget_init(&budget, LIMIT, NULL);
        budget.used = (size_t)roll(&dice, LIMIT / 16);
        for (int i = 0; i < BODIES; i++) {
            claim_init(&claims[i], &budget, NULL);
            left[i] = seed % 2 ? 3000000 : 1 + (size_t)roll(&dice, i ? 3000000 : LIMIT / 16 * 11);
        }
        for (int unfinished = BODIES, refused = 0, i = 0; unfinished; i = (i + 1) % BODIES) {
            if (++refused > BODIES) fail_msg("seed %d: %d bodies are stuck", (int)seed, unfinished);
            size_t step = left[i] < usual_step ? left[i] : usual_step;
            if (!step || !claim_body(&claims[i], step, left[i])) continue;
            refused = 0;
            budget.used += step;
            assert_true(budget.used <= budget_body_share(LIMIT));
            left[i] -= step;
            if (left[i]) continue;
            budget_release(&budget, claims[i].partial);
            claim_end(&claims[i]);
            unfinished--;
        }
    }
}

RUN(CASE(half_read_bodies_cannot_deadlock))
