#include "gateway/state/news.h"
#include "core/hash.h"
#include "core/millis.h"
#include "gateway/instance.h"
#include "gateway/state/spending.h"

#include <stdio.h>
#include <stdlib.h>

#define FORMAT '1'
#define HEALTH 'h'
#define PAUSE 'p'
#define SPENDING 's'
#define RESET 'r' /* an order, which is never saved or repeated */
#define SPENDING_MS 100
#define BILLION 1e9 /* amounts travel as whole billionths */

/* The format, a kind, and numbers in hexadecimal. The first two say what it is about. */
enum { SUBJECT, SLOT, VERSION, FLAGS, REASON, STATUS, LEFT, LENGTH, NUMBERS };
enum { DAY = VERSION, SPENT_THAT_DAY, MONTH, SPENT_THAT_MONTH };

static void save(struct gateway *gateway, spw_span line) {
    spw_span rest = line;
    for (int word = 0; word <= SLOT + 1; word++) span_cut(&rest, ' ');
    history_save(gateway->history, span_first(line, line.len - rest.len - 1), line);
}

static void tell(struct gateway *gateway, char kind, const uint64_t numbers[NUMBERS]) {
    char line[4 + 17 * NUMBERS] = {FORMAT, kind};
    for (size_t i = 0, length = 2; i < NUMBERS; i++)
        length += (size_t)snprintf(line + length, sizeof line - length, " %llx",
                                   (unsigned long long)numbers[i]);
    if (kind != RESET) save(gateway, span_of(line));
    cluster_publish(gateway, span_of(line));
}

static void tell_wait(struct gateway *gateway, char kind, uint64_t subject, int slot, int status,
                      spw_news news) {
    tell(gateway, kind,
         (uint64_t[NUMBERS]){subject, (uint64_t)slot, news.version,
                             (uint64_t)(news.benched | news.stated << 1), news.reason,
                             (uint64_t)status, (uint64_t)news.left_ms, (uint64_t)news.length_ms});
}

/* Slot 0 is the target's own, and the others are its keys'. */
static spw_health *health_at(struct target *target, int slot) {
    return slot ? &target->core.keys[slot - 1] : &target->core.health;
}

static void repeat_health(struct gateway *gateway, struct target *target, int slot) {
    if (target->versions[slot])
        tell_wait(
            gateway, HEALTH, target->identity, slot, target->causes[slot].status,
            spw_news_of(health_at(target, slot), target->versions[slot], gateway_now(gateway)));
}

void news_tell_health(struct gateway *gateway, struct target *target, const spw_health *health) {
    int slot = (int)(target_cause(target, health) - target->causes);
    if (!health->benched && !target->versions[slot]) return;
    target->versions[slot] = spw_news_version(target->versions[slot], gateway->news.origin);
    repeat_health(gateway, target, slot);
}

void news_tell_reset(struct gateway *gateway, struct target *target) {
    for (int slot = 0; slot <= target->core.key_count; slot++)
        news_tell_health(gateway, target, health_at(target, slot));
    tell(gateway, RESET, (uint64_t[NUMBERS]){name_hash_nocase(span_of(target->label))});
}

static void repeat_pause(struct gateway *gateway, const struct pause *pause) {
    tell_wait(gateway, PAUSE, pause->name, 0, 0,
              spw_news_of(&pause->health, pause->version, gateway_now(gateway)));
}

void news_tell_pause(struct gateway *gateway, struct pause *pause) {
    pause->version = spw_news_version(pause->version, gateway->news.origin);
    repeat_pause(gateway, pause);
}

static uint64_t billionths(double amount) {
    return amount < 9e9 ? (uint64_t)(amount * BILLION + 0.999) : INT64_MAX;
}

static void tell_tally(struct gateway *gateway, const struct account *account,
                       const struct tally *tally) {
    tell(gateway, SPENDING,
         (uint64_t[NUMBERS]){account->id, tally->origin, (uint64_t)tally->periods[DAILY],
                             billionths(tally->spent[DAILY]), (uint64_t)tally->periods[MONTHLY],
                             billionths(tally->spent[MONTHLY])});
}

void news_tell_spending(struct gateway *gateway) {
    for (size_t i = 0; i < vector_count(&gateway->accounts.all); i++) {
        struct account *account = gateway->accounts.all.items[i];
        const struct tally *own =
            account->has_news ? account_tally(account, gateway->news.origin) : NULL;
        if (own) tell_tally(gateway, account, own);
        account->has_news = false;
    }
}

static void on_timer(uv_timer_t *timer) { news_tell_spending(timer->data); }

void news_tell_spending_soon(struct gateway *gateway) {
    if (!gateway->closing && !uv_is_active((uv_handle_t *)&gateway->news.timer))
        uv_timer_start(&gateway->news.timer, on_timer, SPENDING_MS, 0);
}

static void repeat_target(struct gateway *gateway, struct target *target) {
    for (int slot = 0; slot <= target->core.key_count; slot++) repeat_health(gateway, target, slot);
}

void news_repeat(struct gateway *gateway) {
    for (size_t i = 0; i < gateway->routing->target_count; i++)
        repeat_target(gateway, gateway->routing->targets[i].target);
    for (size_t i = 0; i < gateway->matches.count; i++)
        repeat_target(gateway, gateway->matches.all[i].target);
    for (size_t i = 0; i < vector_count(&gateway->pauses.all); i++)
        repeat_pause(gateway, &gateway->pauses.all.items[i]);
    for (size_t i = 0; i < vector_count(&gateway->accounts.all); i++) {
        const struct account *account = gateway->accounts.all.items[i];
        for (size_t k = 0; k < vector_count(&account->tallies); k++)
            tell_tally(gateway, account, &account->tallies.items[k]);
    }
}

static bool believe(struct target *target, const struct rumour *rumour) {
    if (rumour->slot > target->core.key_count ||
        !spw_news_merge(health_at(target, rumour->slot), &target->versions[rumour->slot],
                        &rumour->news, rumour->heard_ms))
        return false;
    if (rumour->news.benched)
        target->causes[rumour->slot] = (struct cause){
            rumour->news.reason, rumour->status, "as another instance, or an earlier run, found"};
    return true;
}

void news_brief(struct gateway *gateway, struct target *target) {
    target->is_briefed = true;
    for (size_t i = 0; i < gateway->news.rumour_count && i < KEPT_RUMOURS; i++)
        if (gateway->news.rumours[i].identity == target->identity)
            believe(target, &gateway->news.rumours[i]);
}

/* These each say whether they changed anything. */
static bool hear_health(struct gateway *gateway, const struct rumour *rumour) {
    struct target *target = routing_target(gateway->routing, rumour->identity);
    for (size_t i = 0; !target && i < gateway->matches.count; i++)
        if (gateway->matches.all[i].identity == rumour->identity)
            target = gateway->matches.all[i].target;
    if (!target) gateway->news.rumours[gateway->news.rumour_count++ % KEPT_RUMOURS] = *rumour;
    return target && believe(target, rumour);
}

static bool hear_spending(struct gateway *gateway, const uint64_t n[NUMBERS]) {
    struct account *account = accounts_find(&gateway->accounts, n[SUBJECT]);
    struct tally tally = {
        n[SLOT],
        {(int64_t)n[DAY], (int64_t)n[MONTH]},
        {(double)n[SPENT_THAT_DAY] / BILLION, (double)n[SPENT_THAT_MONTH] / BILLION}};
    return account && tally.origin != gateway->news.origin &&
           account_merge(account, &tally, unix_now_ms());
}

/* A bench that is still there was not the sender's to lift, so its end is news of our own. */
static void obey_reset(struct gateway *gateway, struct target *target, uint64_t name) {
    if (name_hash_nocase(span_of(target->label)) != name) return;
    bool was_benched[1 + SPW_MAX_KEYS] = {0};
    for (int slot = 0; slot <= target->core.key_count; slot++)
        was_benched[slot] = health_at(target, slot)->benched;
    gateway_reset_target(gateway, target);
    for (int slot = 0; slot <= target->core.key_count; slot++)
        if (was_benched[slot]) news_tell_health(gateway, target, health_at(target, slot));
}

static bool hear_reset(struct gateway *gateway, uint64_t name) {
    for (size_t i = 0; i < gateway->routing->target_count; i++)
        obey_reset(gateway, gateway->routing->targets[i].target, name);
    for (size_t i = 0; i < gateway->matches.count; i++)
        obey_reset(gateway, gateway->matches.all[i].target, name);
    return false;
}

static bool read_numbers(spw_span text, uint64_t numbers[NUMBERS]) {
    for (size_t i = 0; i < NUMBERS; i++) {
        char digits[17] = "", *end;
        spw_span word = span_cut(&text, ' ');
        if (!word.len || word.len >= sizeof digits) return false;
        numbers[i] = strtoull(memcpy(digits, word.ptr, word.len), &end, 16);
        if (*end || (i > SLOT && numbers[i] > INT64_MAX)) return false;
    }
    return !text.len;
}

static bool hear(struct gateway *gateway, spw_span line, int64_t age_ms, bool *is_new) {
    uint64_t n[NUMBERS];
    int64_t now_ms = gateway_now(gateway);
    spw_span head = span_cut(&line, ' ');
    if (head.len != 2 || head.ptr[0] != FORMAT || !read_numbers(line, n)) return false;
    if (head.ptr[1] == SPENDING || head.ptr[1] == RESET) {
        *is_new =
            head.ptr[1] == SPENDING ? hear_spending(gateway, n) : hear_reset(gateway, n[SUBJECT]);
        return true;
    }
    if (n[SLOT] > SPW_MAX_KEYS || n[REASON] >= SPW_REASON_COUNT || n[STATUS] > 999 ||
        n[LEFT] > UNTIL_RESET_MS || n[VERSION] > INT64_MAX / 2)
        return false;
    spw_news news = {n[VERSION],
                     n[FLAGS] & 1,
                     n[FLAGS] & 2,
                     (spw_reason)n[REASON],
                     ms_until((int64_t)n[LEFT], age_ms),
                     (int64_t)n[LENGTH]};
    if (head.ptr[1] == HEALTH)
        *is_new = hear_health(
            gateway, &(struct rumour){n[SUBJECT], (int)n[SLOT], (int)n[STATUS], news, now_ms});
    struct pause *pause =
        head.ptr[1] == PAUSE ? pauses_get(&gateway->pauses, n[SUBJECT], now_ms) : NULL;
    if (pause) *is_new = spw_news_merge(&pause->health, &pause->version, &news, now_ms);
    return head.ptr[1] == HEALTH || head.ptr[1] == PAUSE;
}

void news_hear_saved(struct gateway *gateway, spw_span line, int64_t age_ms) {
    hear(gateway, line, age_ms, &(bool){false});
}

bool news_hear_instance(struct gateway *gateway, spw_span line) {
    bool is_new = false, is_valid = hear(gateway, line, 0, &is_new);
    if (is_new) save(gateway, line);
    return is_valid;
}
