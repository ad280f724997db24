#include "gateway/state/spending.h"
#include "store/history.h"

#include <time.h>

#define MAX_TALLIES 4096

const char *period_name(enum period period) { return period == DAILY ? "daily" : "monthly"; }

double cost_of(const struct price *price, const struct usage *usage) {
    int64_t plain = usage->input - usage->cache_read - usage->cache_written;
    return ((double)plain * price->input + (double)usage->cache_read * price->cached +
            (double)usage->cache_written * price->cache_write +
            (double)usage->output * price->output) /
           1e6;
}

static int64_t period_at(enum period period, int64_t unix_ms) {
    struct tm utc = {0};
    if (period == DAILY) return unix_ms / 86400000;
    gmtime_r(&(time_t){(time_t)(unix_ms / 1000)}, &utc);
    return (utc.tm_year - 70) * INT64_C(12) + utc.tm_mon;
}

double account_spent(const struct account *account, enum period period, int64_t unix_ms) {
    int64_t current = period_at(period, unix_ms);
    double spent = 0;
    for (size_t i = 0; i < vector_count(&account->tallies); i++)
        if (account->tallies.items[i].periods[period] == current)
            spent += account->tallies.items[i].spent[period];
    return spent;
}

const struct tally *account_tally(const struct account *account, uint64_t origin) {
    for (size_t i = 0; i < vector_count(&account->tallies); i++)
        if (account->tallies.items[i].origin == origin) return &account->tallies.items[i];
    return NULL;
}

bool account_merge(struct account *account, const struct tally *tally, int64_t unix_ms) {
    struct tally *known = (struct tally *)account_tally(account, tally->origin);
    int64_t month = period_at(MONTHLY, unix_ms);
    bool is_new = false;
    for (enum period period = 0; known && period < PERIODS; period++) {
        bool is_same = tally->periods[period] == known->periods[period];
        if (is_same ? tally->spent[period] <= known->spent[period]
                    : tally->periods[period] < known->periods[period])
            continue;
        known->spent[period] = tally->spent[period];
        known->periods[period] = tally->periods[period];
        is_new = true;
    }
    if (known || tally->periods[MONTHLY] < month) return is_new;
    for (size_t i = vector_count(&account->tallies); i-- > 0;)
        if (account->tallies.items[i].periods[MONTHLY] < month) vector_remove(&account->tallies, i);
    account->tallies.bytes.failed = false;
    if (vector_count(&account->tallies) < MAX_TALLIES) vector_push(&account->tallies, *tally);
    return true;
}

void account_charge(struct account *account, uint64_t origin, double cost, int64_t unix_ms) {
    const struct tally *own = account_tally(account, origin);
    struct tally tally = {.origin = origin};
    for (enum period period = 0; period < PERIODS; period++) {
        tally.periods[period] = period_at(period, unix_ms);
        tally.spent[period] =
            cost + (own && own->periods[period] == tally.periods[period] ? own->spent[period] : 0);
    }
    account_merge(account, &tally, unix_ms);
    account->has_news = true;
}

const char *account_exhausted(const struct account *account, const struct holder *holder) {
    for (enum period period = 0; period < PERIODS; period++)
        if (holder->budgets[period] > 0 &&
            account_spent(account, period, unix_now_ms()) >= holder->budgets[period])
            return period_name(period);
    return NULL;
}
