#include "core/duration.h"

#include "core/millis.h"

static bool take_char(spw_span *text, char wanted) {
    if (!text->len || to_lower(text->ptr[0]) != wanted) return false;
    *text = span_after(*text, 1);
    return true;
}

static void skip_any(spw_span *text, const char *characters) {
    while (text->len && text->ptr[0] && strchr(characters, text->ptr[0]))
        *text = span_after(*text, 1);
}

static spw_span take_run(spw_span *text, bool (*belongs)(char)) {
    size_t length = 0;
    while (length < text->len && belongs(text->ptr[length])) length++;
    spw_span run = span_first(*text, length);
    *text = span_after(*text, length);
    return run;
}

bool spw_read_scaled(spw_span *text, int64_t unit, int64_t *value) {
    spw_span whole = take_run(text, is_digit), fraction = NO_SPAN;
    if (text->len > 1 && text->ptr[0] == '.' && is_digit(text->ptr[1])) {
        take_char(text, '.');
        fraction = span_first(take_run(text, is_digit), 9);
    }
    if (!whole.len && !fraction.len) return false;
    int64_t total = 0, numerator = 0, denominator = 1;
    for (size_t i = 0; i < whole.len; i++)
        total =
            total > INT64_MAX / 10 ? INT64_MAX : ms_add(total * 10, (whole.ptr[i] - '0') * unit);
    for (size_t i = 0; i < fraction.len; i++, denominator *= 10)
        numerator = numerator * 10 + (fraction.ptr[i] - '0');
    *value = ms_add(total, (numerator * unit + denominator - 1) / denominator);
    return true;
}

static int64_t take_unit_ms(spw_span *text) {
    static const struct {
        int64_t ms;
        char names[48], chinese[8];
    } units[] = {
        {1, "ms|msec|millisecond|milliseconds", "毫秒"}, {1000, "s|sec|secs|second|seconds", "秒"},
        {60000, "m|min|mins|minute|minutes", "分钟"},    {60000, "", "分"},
        {3600000, "h|hr|hrs|hour|hours", "小时"},        {86400000, "d|day|days", "天"}};
    spw_span word = take_run(text, is_letter);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (word.len && span_in(word, units[i].names)) return units[i].ms;
        if (!word.len && span_starts(*text, units[i].chinese)) {
            *text = span_after(*text, strlen(units[i].chinese));
            return units[i].ms;
        }
    }
    return 0;
}

static bool read_duration_part(spw_span *text, int64_t *ms) {
    spw_span number = *text, rest = *text;
    if (!spw_read_scaled(&rest, 1, ms)) return false;
    skip_any(&rest, " ");
    int64_t unit = take_unit_ms(&rest);
    if (!unit) return false;
    *text = rest;
    return spw_read_scaled(&number, unit, ms);
}

bool spw_read_duration(spw_span *text, int64_t *ms) {
    if (!read_duration_part(text, ms)) return false;
    for (;;) {
        spw_span rest = *text;
        int64_t part;
        skip_any(&rest, " ,");
        if (span_starts_nocase(rest, "and ")) rest = span_after(rest, 4);
        if (!read_duration_part(&rest, &part)) return true;
        *ms = ms_add(*ms, part);
        *text = rest;
    }
}

struct moment {
    int year, month, day, hour, minute, second;
};

static bool take_number(spw_span *text, int least, int most, int *value) {
    spw_span digits = take_run(text, is_digit);
    if (digits.len < 1 || digits.len > 4) return false;
    *value = 0;
    for (size_t i = 0; i < digits.len; i++) *value = *value * 10 + (digits.ptr[i] - '0');
    return *value >= least && *value <= most;
}

static bool take_clock(spw_span *text, struct moment *m) {
    return take_number(text, 0, 23, &m->hour) && take_char(text, ':') &&
           take_number(text, 0, 59, &m->minute) && take_char(text, ':') &&
           take_number(text, 0, 60, &m->second);
}

static bool take_month(spw_span *text, struct moment *m) {
    spw_span names = SPAN("jan feb mar apr may jun jul aug sep oct nov dec");
    spw_span word = take_run(text, is_letter);
    skip_any(text, " -");
    for (m->month = 1; names.len; m->month++)
        if (span_equal_nocase(word, span_cut(&names, ' '))) return true;
    return false;
}

static int64_t unix_ms_of(const struct moment *m) {
    /* With March as the first month, the leap day comes last in its year. */
    int64_t year = m->year - (m->month <= 2), month = (m->month + 9) % 12;
    int64_t days = year * 365 + year / 4 - year / 100 + year / 400 + (month * 153 + 2) / 5 + m->day;
    const int64_t days_to_1970 = 719469;
    return ((((days - days_to_1970) * 24 + m->hour) * 60 + m->minute) * 60 + m->second) * 1000;
}

/* A time without a zone is refused: a guess could be wrong by hours. */
static bool read_rfc3339(spw_span *text, int64_t *unix_ms) {
    struct moment m;
    if (!take_number(text, 1970, 9999, &m.year) || !take_char(text, '-') ||
        !take_number(text, 1, 12, &m.month) || !take_char(text, '-') ||
        !take_number(text, 1, 31, &m.day) || !(take_char(text, 't') || take_char(text, ' ')) ||
        !take_clock(text, &m))
        return false;
    int64_t fraction_ms = 0;
    spw_read_scaled(text, 1000, &fraction_ms);
    *unix_ms = unix_ms_of(&m) + fraction_ms;
    if (take_char(text, 'z') || span_starts(*text, " UTC")) return true;
    int hours, minutes, east = take_char(text, '+') ? 1 : take_char(text, '-') ? -1 : 0;
    if (!east || !take_number(text, 0, 23, &hours) || !take_char(text, ':') ||
        !take_number(text, 0, 59, &minutes))
        return false;
    *unix_ms -= (hours * INT64_C(60) + minutes) * 60000 * east;
    return true;
}

/* "Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994" */
static bool read_http_date(spw_span *text, int64_t *unix_ms) {
    struct moment m;
    if (take_run(text, is_letter).len < 3) return false;
    skip_any(text, ", ");
    bool month_first = take_month(text, &m);
    if (!take_number(text, 1, 31, &m.day)) return false;
    skip_any(text, " -");
    bool read = month_first ? take_clock(text, &m) && take_char(text, ' ') &&
                                  take_number(text, 0, 9999, &m.year)
                            : take_month(text, &m) && take_number(text, 0, 9999, &m.year) &&
                                  take_char(text, ' ') && take_clock(text, &m);
    if (!read) return false;
    if (m.year < 100) m.year += m.year < 70 ? 2000 : 1900;
    *unix_ms = unix_ms_of(&m);
    return true;
}

bool spw_read_date(spw_span *text, int64_t *unix_ms) {
    spw_span rest = *text;
    if (!rest.len || !(is_digit(rest.ptr[0]) ? read_rfc3339 : read_http_date)(&rest, unix_ms))
        return false;
    *text = rest;
    return true;
}
