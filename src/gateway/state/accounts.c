#include "gateway/state/accounts.h"

#include <stdlib.h>

struct account *account_of(const struct accounts *accounts, const struct holder *holder) {
    return accounts->all.items[index_find(&accounts->by_id, holder->id)];
}

struct account *accounts_find(const struct accounts *accounts, uint64_t id) {
    size_t place = index_find(&accounts->by_id, id);
    return place == INDEX_NONE ? NULL : accounts->all.items[place];
}

static bool open_account(struct accounts *accounts, const struct holder *holder) {
    if (index_find(&accounts->by_id, holder->id) == INDEX_NONE) {
        accounts->all.bytes.failed = accounts->by_id.slots.failed = false;
        struct account *fresh = vector_reserve(&accounts->all, 1) ? calloc(1, sizeof *fresh) : NULL;
        if (!fresh) return false;
        fresh->id = holder->id;
        index_put(&accounts->by_id, holder->id, vector_count(&accounts->all));
        vector_push(&accounts->all, fresh);
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it had room */
        if (accounts->by_id.slots.failed) return false;
    }
    struct account *account = account_of(accounts, holder);
    if (account->gate || !holder_needs_gate(holder)) return true;
    void *storage = malloc(spw_gate_size());
    account->gate = storage ? spw_gate_init(storage) : NULL;
    return storage != NULL;
}

bool accounts_open(struct accounts *accounts, const struct config *config) {
    EACH_HOLDER (holder, config)
        if (!open_account(accounts, holder)) return false;
    return true;
}

/* The shares add up to the whole, but that nobody's is 0. */
static int share_of(int limit, struct share share) {
    int part = limit / share.among + (share.place < limit % share.among);
    return limit && !part ? 1 : part;
}

void accounts_limit(const struct accounts *accounts, const struct config *config,
                    struct share share) {
    EACH_HOLDER (holder, config) {
        spw_gate *gate = account_of(accounts, holder)->gate;
        if (!gate) continue;
        spw_gate_limit(gate, share_of(holder->limits.concurrency, share),
                       share_of(holder->limits.rpm, share), holder->limits.queue_ms);
        for (int key = 0; key < SPW_MAX_KEYS; key++)
            spw_gate_weigh(gate, key, holder->key_weights[key]);
    }
}

void accounts_free(struct accounts *accounts) {
    for (size_t i = 0; i < vector_count(&accounts->all); i++) {
        free(accounts->all.items[i]->gate);
        vector_free(&accounts->all.items[i]->tallies);
        free(accounts->all.items[i]);
    }
    vector_free(&accounts->all);
    index_free(&accounts->by_id);
}
