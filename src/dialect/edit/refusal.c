#include "dialect/edit/refusal.h"

#include "core/json/json.h"
#include "core/judge/rules.h"

#define ASIDES                                                                                     \
    "expected one of|'input':|\"input\":|input_value=|supported values|supported parameters are|"  \
    "supported fields are|allowed fields|allowed parameters|allowed values|valid fields|valid "    \
    "parameters are|did you mean|use "
#define NEXT_FAULT "'loc'|\"loc\"|\n"
#define EVERYDAY                                                                                   \
    "user|include|text|store|stop|n|prompt|input|system|model|status|index|detail|summary|"        \
    "function|message|stream|custom|phase|strict|display|format|type|image|file|echo|conversation"
#define MAX_FIGURES 16
#define LEAST_LIMIT 16

static bool is_name_char(char c) { return is_alnum(c) || c == '_'; }

static bool starts_any(spw_span text, const char *list) {
    for (spw_span rest = span_of(list); rest.len;) {
        spw_span word = span_cut(&rest, '|');
        if (span_equal_nocase(span_first(text, word.len), word)) return true;
    }
    return false;
}

void refusal_read(struct refusal *refusal, const spw_evidence *evidence) {
    spw_span whole = spw_text_span(&evidence->prose);
    bool is_aside = false;
    refusal->prose.len = refusal->words.len = 0;
    for (size_t at = 0; at < whole.len; at++) {
        bool starts_word = !at || !is_name_char(whole.ptr[at - 1]);
        if (is_aside)
            is_aside = !starts_any(span_after(whole, at), NEXT_FAULT);
        else
            is_aside = starts_word && starts_any(span_after(whole, at), ASIDES);
        if (!is_aside) refusal->prose.text[refusal->prose.len++] = whole.ptr[at];
    }
    spw_text_add_words(&refusal->words, spw_text_span(&refusal->prose));
    spw_text_add_words(&refusal->words, spw_text_span(&evidence->codes));
    refusal->whole = whole;
    refusal->params = spw_text_span(&evidence->params);
}

bool refusal_says(const struct refusal *refusal, const char *phrases) {
    return spw_words_say(spw_text_span(&refusal->words), phrases);
}

/* The length of `name` at the start of `text`, as "top_p", "topP" or "top p"; else 0. */
static size_t spelt_length(spw_span text, spw_span name) {
    size_t at = 0;
    for (size_t i = 0; i < name.len; i++) {
        bool is_joint = name.ptr[i] == '_' || name.ptr[i] == '.';
        if (at == text.len) return 0;
        char c = text.ptr[at];
        if (!is_joint && to_lower(c) != to_lower(name.ptr[i])) return 0;
        at += !is_joint || c == '_' || c == '.' || c == ' ' || c == '-';
    }
    return at < text.len && is_name_char(text.ptr[at]) ? 0 : at;
}

static bool is_marked(spw_span before, spw_span after) {
    static const char *const leads[] = {"'",  "\"",         "`",      ".",         "/",        "[",
                                        ": ", "parameter ", "field ", "argument ", "property "};
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (span_ends_nocase(before, leads[i])) return true;
    return starts_any(after, ":|=|[| parameter| field| is not supported| is unsupported") ||
           (after.len > 1 && after.ptr[0] == '.' && is_alnum(after.ptr[1]));
}

static size_t place_in_text(spw_span text, spw_span name, bool must_be_marked) {
    for (size_t at = 0; name.len && at < text.len; at++) {
        size_t length =
            at && is_name_char(text.ptr[at - 1]) ? 0 : spelt_length(span_after(text, at), name);
        if (length &&
            (!must_be_marked || is_marked(span_first(text, at), span_after(text, at + length))))
            return at;
    }
    return SIZE_MAX;
}

size_t refusal_place_of(const struct refusal *refusal, spw_span name) {
    if (place_in_text(refusal->params, name, false) != SIZE_MAX) return 0;
    size_t place = place_in_text(spw_text_span(&refusal->prose), name, span_in(name, EVERYDAY));
    return place == SIZE_MAX ? place : place + 1;
}

bool refusal_points_at(const struct refusal *refusal, const char *name) {
    spw_span path = span_trim(refusal->params);
    return spelt_length(span_starts(path, "body.") ? span_after(path, 5) : path, span_of(name)) > 0;
}

bool refusal_quotes(const struct refusal *refusal, spw_span value) {
    spw_span text = span_or(json_inner(value), value);
    if (json_is_object(value) || json_is_array(value) || text.len > 128) return false;
    return place_in_text(spw_text_span(&refusal->prose), text, json_is_string(value)) != SIZE_MAX;
}

struct figures {
    int64_t values[MAX_FIGURES]; /* each once, the largest first, without the one that was sent */
    size_t count;
    bool has_sent;
};

static void add_figure(struct figures *figures, int64_t value) {
    size_t place = 0;
    while (place < figures->count && figures->values[place] > value) place++;
    if (figures->count == MAX_FIGURES ||
        (place < figures->count && figures->values[place] == value))
        return;
    memmove(figures->values + place + 1, figures->values + place,
            (figures->count++ - place) * sizeof value);
    figures->values[place] = value;
}

static bool is_thousands_comma(spw_span text) {
    size_t digits = 0;
    while (digits + 1 < text.len && is_digit(text.ptr[digits + 1])) digits++;
    return text.ptr[0] == ',' && digits == 3;
}

/* Digits inside a name, a date or a version are no figure, and neither is an HTTP status. */
static struct figures figures_of(spw_span text, int64_t sent) {
    struct figures figures = {0};
    for (size_t at = 0; at < text.len; at++) {
        if (!is_digit(text.ptr[at])) continue;
        spw_span before = span_first(text, at);
        char lead = (char)(at ? text.ptr[at - 1] : ' ');
        bool is_joined = is_name_char(lead) || lead == '-' || lead == '.' || lead == '/' ||
                         (lead == ':' && at + 1 < text.len && text.ptr[at] == '0') ||
                         span_ends_nocase(before, "code: ");
        int64_t value = 0;
        for (;
             at < text.len && (is_digit(text.ptr[at]) || is_thousands_comma(span_after(text, at)));
             at++)
            if (is_digit(text.ptr[at]) && value < INT32_MAX)
                value = value * 10 + (text.ptr[at] - '0');
        if (at < text.len && (is_name_char(text.ptr[at]) || text.ptr[at] == '-')) is_joined = true;
        figures.has_sent |= !is_joined && value == sent;
        if (!is_joined && value != sent && value != 400 && value != 422)
            add_figure(&figures, value);
    }
    return figures;
}

int64_t refusal_stated_limit(const struct refusal *refusal, int64_t sent) {
    struct figures figures = figures_of(refusal->whole, sent);
    for (size_t i = 0; i < figures.count; i++)
        if (figures.values[i] < sent && figures.values[i] >= LEAST_LIMIT)
            return figures.values[i] - span_has_any(refusal->whole, "exclusive");
    return 0;
}

/* The figures are the window, the input or its parts, and perhaps the sum of input and output. */
int64_t refusal_room_left(const struct refusal *refusal, int64_t sent) {
    struct figures figures = figures_of(refusal->whole, sent);
    const int64_t *values = figures.values;
    if (!figures.has_sent || !figures.count) return 0;
    /* The output alone fills the window. */
    if (values[0] - sent > 0 && figures.count == 2 && values[1] == values[0] - sent)
        return sent - values[1];
    int64_t parts = 0;
    for (size_t i = 2; i < figures.count; i++) parts += values[i];
    bool first_is_sum =
        figures.count > 2 && (values[0] - sent == parts || values[0] - sent == values[2]);
    int64_t room = 0;
    if (first_is_sum)
        room = values[1] - (values[0] - sent);
    else if (figures.count > 1 && refusal_says(refusal, "input|prompt|messages"))
        room = values[0] - values[1];
    return room < sent ? room : 0;
}
