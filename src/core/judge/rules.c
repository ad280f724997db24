/* The classifier's table. The first row that matches decides, so the strongest evidence is on top.
 *
 * A row gives a reason, the statuses that it applies to, and phrases separated by '|'. Phrases
 * match the words of evidence.h: lower case, no punctuation. A phrase starts at the start of a
 * word, and ends at the end of one only if it ends in a space. '*' stands for a few words of the
 * same sentence. Lists joined by '&' must each match. A row with no phrases matches on its statuses
 * alone.
 *
 * Two limits hold for every row, since a wrong verdict can do more harm than none. One that stops
 * the walk is never given on a status that speaks of the key. And one that stops it or benches
 * never rests on words that the request itself holds. */
#include "core/judge/rules.h"

#include "core/judge/echo.h"

#define MAX_GAP 72   /* bytes that a '*' may stand for */
#define MAX_ECHOES 4 /* each costs a pass over the request; after so many, all is taken for one */

enum statuses {
    IN_200 = 1 << 0, /* an error inside a success, which quotes no status of its own */
    S400 = 1 << 1,   /* and any 4xx that has no name here */
    S401 = 1 << 2,
    S402 = 1 << 3,
    S403 = 1 << 4,
    S404 = 1 << 5, /* and 410 */
    S413 = 1 << 6,
    S429 = 1 << 7,
    S500 = 1 << 8,  /* and any 5xx that has no name here; 409, 424 */
    S503 = 1 << 9,  /* and 498, 529 */
    S504 = 1 << 10, /* and 408, 499, 522, 524 */
    S451 = 1 << 11,
    MISROUTED = 1 << 12, /* redirects, 405 and others that no LLM API gives */
    NO_REPLY = 1 << 13,
    PAGE = 1 << 14, /* besides its status: the body is HTML */
    S5XX = S500 | S503 | S504,
    ANY = PAGE - 1,
    NOT_429 = ANY & ~S429,
    OF_THE_KEY = S401 | S402 | S429,
    ALONE = PAGE << 1, /* no condition: it marks what is this request's fault alone */
};

struct rule {
    spw_reason reason;
    int statuses;
    const char *phrases;
};

#define RULE(reason, statuses, phrases)                                                            \
    { SPW_REASON_##reason, statuses, phrases }

/* clang-format off */
static const struct rule rules[] = {
#include "core/judge/rules.def"
};
/* clang-format on */

static int status_class(int status) {
    switch (status) {
    case 401: return S401;
    case 402: return S402;
    case 403: return S403;
    case 404:
    case 410: return S404;
    case 413: return S413;
    case 429: return S429;
    case 451: return S451;
    case 409:
    case 424: return S500;
    case 498:
    case 503:
    case 529: return S503;
    case 408:
    case 499:
    case 504:
    case 522:
    case 524: return S504;
    case 405:
    case 407:
    case 421:
    case 426: return MISROUTED;
    default: break;
    }
    if (status < 100) return NO_REPLY;
    if (status >= 500) return S500;
    if (status >= 400) return S400;
    return status / 100 == 2 ? IN_200 : MISROUTED;
}

/* Where `phrase` is, if it starts in `words` at an offset from `from` to `to`. */
static spw_span find(spw_span words, size_t from, size_t to, spw_span phrase) {
    spw_span part = span_cut(&phrase, '*');
    spw_span stretch = span_first(words, to + part.len);
    for (const char *at; (at = span_find(span_after(stretch, from), part));) {
        size_t start = (size_t)(at - words.ptr), end = start + part.len;
        from = start + 1;
        if (start > 0 && is_alnum(*at) && is_alnum(at[-1])) continue;
        if (!phrase.len) return (spw_span){at, part.len};
        spw_span gap = span_first(span_after(words, end), MAX_GAP);
        spw_span rest = find(words, end, end + span_cut(&gap, '\n').len, phrase);
        if (rest.ptr) return span_between(at, span_end(rest));
    }
    return NO_SPAN;
}

static spw_span find_anywhere(spw_span words, spw_span phrase) {
    return find(words, 0, words.len, phrase);
}

bool spw_words_say(spw_span words, const char *phrases) {
    for (spw_span rest = span_of(phrases); rest.len;)
        if (find_anywhere(words, span_cut(&rest, '|')).ptr) return true;
    return false;
}

struct hearing {
    const spw_evidence *evidence;
    int status; /* its class */
    spw_span request;
    int echoes;
};

static bool is_echo(struct hearing *h, spw_span words) {
    if (h->echoes < MAX_ECHOES && !spw_request_holds(h->request, words)) return false;
    h->echoes++;
    return true;
}

static bool is_said(struct hearing *h, spw_span phrases, bool must_be_own) {
    while (phrases.len) {
        spw_span phrase = span_cut(&phrases, '|');
        if (find_anywhere(spw_text_span(&h->evidence->codes), phrase).ptr) return true;
        spw_span words = find_anywhere(spw_text_span(&h->evidence->sentences), phrase);
        if (words.ptr && !(must_be_own && is_echo(h, words))) return true;
    }
    return false;
}

static bool matches(const struct rule *rule, struct hearing *h) {
    bool stops =
        rule->reason == SPW_REASON_CONTEXT_OVERFLOW || rule->reason == SPW_REASON_CONTENT_POLICY;
    /* Where the status itself benches the key, the words only say for how long. */
    bool benches =
        spw_reason_fault(rule->reason) != SPW_FAULT_REQUEST && !(h->status & (OF_THE_KEY | S403));
    if (!(rule->statuses & h->status) || (stops && h->status & OF_THE_KEY)) return false;
    if (rule->statuses & PAGE && !h->evidence->html) return false;
    spw_span lists = span_of(rule->phrases);
    for (bool must_be_own = stops || benches; lists.len; must_be_own = false)
        if (!is_said(h, span_cut(&lists, '&'), must_be_own)) return false;
    return true;
}

spw_ruling spw_rules_apply(int status, const spw_evidence *evidence, spw_span request) {
    struct hearing hearing = {evidence, status_class(status), request, 0};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (matches(&rules[i], &hearing))
            return (spw_ruling){rules[i].reason, rules[i].statuses & ALONE};
    return (spw_ruling){SPW_REASON_BAD_RESPONSE, false};
}
