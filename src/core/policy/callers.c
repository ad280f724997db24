/* A live entry is never evicted: that would hand a storming caller a fresh guard. */
#include "core/millis.h"
#include "core/policy/policy.h"

static spw_caller *find(spw_caller *table, int count, uint64_t client, uint64_t session,
                        int64_t now_ms) {
    for (int i = 0; i < count; i++)
        if (now_ms < table[i].until_ms && table[i].client == client && table[i].session == session)
            return &table[i];
    return NULL;
}

static spw_caller *vacancy(spw_caller *table, int *count, int capacity, int64_t now_ms) {
    for (int i = 0; i < *count; i++)
        if (now_ms >= table[i].until_ms) return &table[i];
    return *count < capacity ? &table[(*count)++] : NULL;
}

static spw_caller *find_client(const spw_walk *walk, int64_t now_ms) {
    spw_callers *all = walk->route.callers;
    spw_caller *client = find(all->clients, all->client_count, walk->request.client, 0, now_ms);
    if (client) return client;
    return all->crowded && now_ms < all->crowd.until_ms ? &all->crowd : NULL;
}

static spw_caller *find_caller(const spw_walk *walk, int64_t now_ms) {
    spw_callers *all = walk->route.callers;
    return find(all->callers, all->caller_count, walk->request.client, walk->request.session,
                now_ms);
}

static void copy_activations(spw_guard *to, const spw_guard *from) {
    for (int i = 0; i < from->count; i++) spw_guard_record(to, from->activations_ms[i]);
}

/* Gives `entry` the past of `heir_of` (which may be itself, or NULL) under today's thresholds. */
static spw_caller *renew(spw_caller *entry, const spw_caller *heir_of, const spw_walk *walk,
                         uint64_t session, int64_t now_ms) {
    spw_caller fresh = {.client = walk->request.client,
                        .session = session,
                        .until_ms = ms_add(now_ms, walk->guard.config.window_ms),
                        .failed_ms = heir_of ? heir_of->failed_ms : SPW_LONG_AGO};
    spw_guard_init(&fresh.guard, &walk->guard.config);
    if (heir_of) copy_activations(&fresh.guard, &heir_of->guard);
    *entry = fresh;
    return entry;
}

static spw_caller *claim_client(const spw_walk *walk, int64_t now_ms) {
    spw_callers *all = walk->route.callers;
    spw_caller *known = find_client(walk, now_ms);
    spw_caller *entry = known;
    if (!entry || entry == &all->crowd)
        entry = vacancy(all->clients, &all->client_count, SPW_MAX_CLIENTS, now_ms);
    if (!entry) {
        entry = &all->crowd;
        all->crowded = true;
    }
    return renew(entry, known, walk, 0, now_ms);
}

void spw_callers_lend(spw_walk *walk, int64_t now_ms) {
    const spw_caller *entry = find_caller(walk, now_ms);
    if (!entry) entry = find_client(walk, now_ms);
    if (entry) copy_activations(&walk->guard, &entry->guard);
}

void spw_callers_charge(const spw_walk *walk, int64_t now_ms) {
    if (walk->activations == 0) return;
    spw_callers *all = walk->route.callers;
    spw_caller *known = find_caller(walk, now_ms);
    spw_caller *entry =
        known ? known : vacancy(all->callers, &all->caller_count, SPW_MAX_CALLERS, now_ms);
    if (entry)
        renew(entry, known ? known : find_client(walk, now_ms), walk, walk->request.session,
              now_ms);
    else
        entry = claim_client(walk, now_ms);
    for (int i = 0; i < walk->activations; i++)
        spw_guard_record(&entry->guard, walk->activations_ms[i]);
}

bool spw_callers_note_failure(const spw_walk *walk, int64_t now_ms) {
    spw_caller *client = claim_client(walk, now_ms);
    bool repeated = client->failed_ms != SPW_LONG_AGO &&
                    ms_until(now_ms, client->failed_ms) < walk->guard.config.window_ms;
    client->failed_ms = now_ms;
    return repeated;
}

int64_t spw_caller_tripped_ms(const spw_caller *caller, int64_t now_ms) {
    if (caller->guard.count == 0) return 0;
    spw_verdict verdict = spw_guard_peek(&caller->guard, now_ms);
    return verdict.kind == SPW_TRIPPED ? verdict.wait_ms : 0;
}
