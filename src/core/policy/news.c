#include "spillway/news.h"
#include "core/millis.h"

#define ORIGIN_BITS 20

uint64_t spw_news_version(uint64_t seen, uint64_t origin) {
    return ((seen >> ORIGIN_BITS) + 1) << ORIGIN_BITS | (origin & ((1U << ORIGIN_BITS) - 1));
}

spw_news spw_news_of(const spw_health *health, uint64_t version, int64_t now_ms) {
    if (!health->benched) return (spw_news){.version = version};
    return (spw_news){
        version,          true, health->stated, health->reason, ms_until(health->until_ms, now_ms),
        health->length_ms};
}

/* A new generation, so that the results of attempts in flight count as late. */
bool spw_news_merge(spw_health *health, uint64_t *version, const spw_news *news, int64_t now_ms) {
    if (news->version <= *version || (unsigned)news->reason >= SPW_REASON_COUNT) return false;
    *version = news->version;
    *health = (spw_health){.reason = news->reason,
                           .until_ms = ms_add(now_ms, ms_max(news->left_ms, 0)),
                           .length_ms = ms_max(news->length_ms, 0),
                           .early_try_ms = news->benched ? now_ms : SPW_LONG_AGO,
                           .generation = health->generation + 1,
                           .benched = news->benched,
                           .stated = news->benched && news->stated};
    return true;
}
