#include "config/loader.h"
#include "config/presets.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#define TOKEN_PUNCTUATION "!#$%&'*+-.^_`|~"
#define SECRET_WORDS "key|auth|token|secret|cookie|password|sig|code"

void add_secret(struct config *config, spw_span text) {
    struct secret *secret = text.len ? arena_array(&config->arena, 1, sizeof *secret) : NULL;
    if (!secret) return;
    *secret = (struct secret){text, config->secrets};
    config->secrets = secret;
}

/* `what` names the key's source, since a message must not show the key. */
static const char *check_key(struct document *d, const struct node *at, const char *what,
                             const char *key, struct config *config) {
    if (span_starts_nocase(span_of(key), "bearer ")) key += strspn(key + 6, " ") + 6;
    for (const char *c = key; *c; c++)
        if ((unsigned char)*c <= ' ' || (unsigned char)*c >= 0x7F)
            document_fail(
                d, at, "%s has a space or a character that is not ASCII inside it; paste it again",
                what);
    add_secret(config, span_of(key));
    return key;
}

const char *read_key(struct document *d, const struct node *node, struct config *config) {
    spw_span written = span_trim(span_of(node->text));
    bool bare_variable =
        written.len > 1 && written.ptr[0] == '$' &&
        strspn(written.ptr + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == written.len - 1;
    if (bare_variable || span_starts(written, "os.environ/"))
        document_fail(d, node, "to read a variable, write ${%.*s}",
                      SPAN_ARG(span_after(written, bare_variable ? 1 : 11)));
    return check_key(d, node, "this key", read_text(d, node, ""), config);
}

static void read_key_pool(struct document *d, const struct node *node, bool spreads,
                          struct provider *p, struct config *config) {
    if (node_item_count(node) > SPW_MAX_KEYS)
        document_fail(d, node, "a pool holds at most %d keys; remove some", SPW_MAX_KEYS);
    for (size_t i = 0; i < node_item_count(node) && document_ok(d); i++) {
        const struct node *item = node_item(node, i), *weight = node_field(item, "weight");
        if (node_field(item, "key") && expect_fields(d, item, "key|weight"))
            item = node_field(item, "key");
        if (weight && !spreads) document_fail(d, weight, "a key's weight needs spread_keys: true");
        const char *key = read_key(d, item, config);
        p->holder.key_weights[p->key_count] =
            spreads ? (int)read_count(d, weight, MAX_WEIGHT, 1) : 0;
        int twin = 0;
        while (twin < p->key_count && strcmp(p->keys[twin], key) != 0) twin++;
        if (twin < p->key_count)
            document_warn(d, node_item(node, i), "this key repeats key %d, and is skipped",
                          twin + 1);
        else
            p->keys[p->key_count++] = key;
    }
}

static bool has_header(const struct provider *p, const char *names) {
    for (size_t i = 0; i < p->header_count; i++)
        if (span_in(span_of(p->headers[i].name), names)) return true;
    return false;
}

static void take_preset_key(struct document *d, const struct node *at, const struct preset *preset,
                            struct provider *p, struct config *config) {
    if (has_header(p, "authorization|x-api-key|api-key")) return;
    for (spw_span rest = span_of(preset->key_variables); rest.len;) {
        const char *variable = arena_text(d->arena, span_cut(&rest, '|'));
        spw_span key = trim_pasted(span_of(getenv(variable)));
        if (!key.len) continue;
        p->keys[p->key_count++] = check_key(d, at, variable, arena_text(d->arena, key), config);
        return;
    }
    int usual = (int)strcspn(preset->key_variables, "|");
    if (!preset->key_optional)
        document_fail(d, at, "%s needs a key; set it with: export %.*s=...", preset->name, usual,
                      preset->key_variables);
}

static bool sounds_secret(spw_span name) {
    for (; name.len; name = span_after(name, 1))
        for (spw_span words = SPAN(SECRET_WORDS); words.len;) {
            spw_span word = span_cut(&words, '|');
            if (span_equal_nocase(span_first(name, word.len), word)) return true;
        }
    return false;
}

static void read_headers(struct document *d, const struct node *node, struct provider *p,
                         struct config *config) {
    if (!expect_map(d, node, "{x-team: research}")) return;
    p->headers = arena_array(d->arena, node->count, sizeof *p->headers);
    for (size_t i = 0; i < node->count && document_ok(d); i++) {
        const struct entry *entry = &node->entries[i];
        struct header header = {read_text(d, entry->key, ""), read_text(d, entry->value, "")};
        for (const char *c = header.name; *c; c++)
            if (!is_alnum(*c) && !strchr(TOKEN_PUNCTUATION, *c))
                document_fail(d, entry->key,
                              "\"%s\" is not a header name; use letters, digits and hyphens",
                              header.name);
        if (span_in(span_of(header.name), "content-length|transfer-encoding|content-encoding|"
                                          "accept-encoding|connection|expect|upgrade|via"))
            document_fail(d, entry->key, "the gateway sets %s itself; remove it", header.name);
        const char *last_word = strrchr(header.value, ' ');
        if (strstr(entry->value->text, "${") || sounds_secret(span_of(header.name)))
            add_secret(config, span_of(last_word ? last_word + 1 : header.value));
        p->headers[p->header_count++] = header;
    }
}

static const char *read_ca_file(struct document *d, const struct node *node) {
    if (!node) return NULL;
    const char *path = read_path(d, node, NULL);
    if (access(path, R_OK) != 0)
        document_fail(d, node, "cannot read %s: %s; give the path of a PEM file", path,
                      strerror(errno));
    return path;
}

static void add_dialect(struct provider *p, const struct dialect *dialect, const char *own_url) {
    if (!p->first_dialect) p->first_dialect = dialect;
    p->homes[dialect_index(dialect)] = own_url ? own_url : p->base_url;
}

static const struct dialect *read_dialect(struct document *d, const struct node *node) {
    const char *names[DIALECT_COUNT];
    for (size_t i = 0; i < DIALECT_COUNT; i++) names[i] = dialects[i]->name;
    return dialects[read_choice(d, node, NAMES_OF(names), 0)];
}

static const char *own_url_of(const struct preset *preset, const struct dialect *dialect) {
    for (size_t i = 0; preset && i < DIALECT_COUNT; i++)
        if (preset->speaks[i].dialect == dialect) return preset->speaks[i].own_url;
    return NULL;
}

static void read_endpoints(struct document *d, const struct node *at, const struct node *node,
                           const struct preset *preset, struct provider *p) {
    const struct node *url = node_field(node, "base_url"), *listed = node_field(node, "dialect");
    const char *base_url = read_text(d, url, preset ? preset->base_url : NULL);
    if (!base_url) {
        document_fail(d, at,
                      "%s needs a base_url under `providers`, such as https://llm.example.com/v1",
                      p->name);
        return;
    }
    const struct dialect *implied = read_base_url(d, url, base_url, p);
    for (size_t i = 0; i < node_item_count(listed); i++) {
        const struct dialect *dialect = read_dialect(d, node_item(listed, i));
        add_dialect(p, dialect, url ? NULL : own_url_of(preset, dialect));
    }
    if (node_item_count(listed)) return;
    if (implied || !preset) add_dialect(p, implied ? implied : USUAL_DIALECT, NULL);
    for (size_t i = 0; preset && i < DIALECT_COUNT && preset->speaks[i].dialect; i++) {
        /* Under a base_url of the user's own, a dialect's separate home is not known. */
        const struct preset_dialect *spoken = &preset->speaks[i];
        if (!url || !spoken->own_url) add_dialect(p, spoken->dialect, spoken->own_url);
    }
}

static spw_reason read_failure_reason(struct document *d, const struct node *node) {
    const char *names[SPW_REASON_COUNT - 1];
    for (spw_reason reason = 1; reason < SPW_REASON_COUNT; reason++)
        names[reason - 1] = spw_reason_name(reason);
    return (spw_reason)(read_choice(d, node, NAMES_OF(names), 0) + 1);
}

static void read_error_rules(struct document *d, const struct node *list, struct provider *p) {
    p->error_rules = arena_array(d->arena, node_item_count(list), sizeof *p->error_rules);
    for (size_t i = 0; i < node_item_count(list) && document_ok(d); i++) {
        const struct node *node = node_item(list, i);
        if (!expect_fields(d, node, "status|contains|reason")) return;
        struct error_rule rule = {(int)read_count(d, node_field(node, "status"), 599, 0),
                                  read_text(d, node_field(node, "contains"), NULL),
                                  read_failure_reason(d, node_field(node, "reason"))};
        if (!node_field(node, "reason") || (!rule.status && !rule.contains))
            document_fail(d, node,
                          "a rule needs a reason, and a status or words to look for, as in "
                          "{status: 403, contains: region, reason: model_not_found}");
        if (rule.status && rule.status < 200)
            document_fail(d, node_field(node, "status"), "write an HTTP status from 200 to 599");
        p->error_rules[p->error_rule_count++] = rule;
    }
}

static void read_query(struct document *d, const struct node *api_version, struct provider *p,
                       struct config *config) {
    const char *version = read_text(d, api_version, NULL);
    for (const char *c = version; c && *c; c++)
        if (!is_alnum(*c) && !strchr("-._", *c))
            document_fail(d, api_version, "write a version such as 2024-10-21");
    if (version && strstr(p->query, "api-version="))
        document_fail(d, api_version, "base_url has an api-version too; keep one of them");
    if (version)
        p->query =
            arena_printf(d->arena, "%s%sapi-version=%s", p->query, p->query[0] ? "&" : "", version);
    for (spw_span rest = span_of(p->query); rest.len;) {
        spw_span value = span_cut(&rest, '&');
        if (sounds_secret(span_cut(&value, '='))) add_secret(config, value);
    }
}

static const char *with_preset_names(struct document *d, struct buffer *names) {
    for (size_t i = 0; i < preset_count; i++) buffer_printf(names, "%s|", presets[i].name);
    return arena_adopt(d->arena, names);
}

static const struct preset *read_preset(struct document *d, const struct node *node) {
    spw_span name = span_of(read_text(d, node, ""));
    const struct preset *preset = preset_find(name);
    if (!preset) fail_unknown(d, node, "value", name, with_preset_names(d, &(struct buffer){0}));
    return preset;
}

static enum auth read_auth(struct document *d, const struct node *node, const struct preset *preset,
                           const struct provider *p) {
    static const char *const names[] = {
        [AUTH_BEARER] = "bearer", [AUTH_X_API_KEY] = "x-api-key", [AUTH_API_KEY] = "api-key"};
    if (node) return (enum auth)read_choice(d, node, NAMES_OF(names), AUTH_BEARER);
    if (preset) return preset->auth;
    bool is_azure = strstr(p->base_url, ".azure.com") || strstr(p->query, "api-version=");
    return is_azure ? AUTH_API_KEY : AUTH_BY_DIALECT;
}

static uint64_t mix(uint64_t hash, const char *text) {
    return XXH3_64bits_withSeed(text, span_of(text).len, hash + 1);
}

static uint64_t identity_of(const struct provider *p) {
    uint64_t hash = mix(mix(p->auth, p->query), p->ca_file);
    for (size_t i = 0; i < DIALECT_COUNT; i++) hash = mix(hash, p->homes[i]);
    for (int i = 0; i < p->key_count; i++) hash = mix(hash, p->keys[i]);
    for (size_t i = 0; i < p->header_count; i++)
        hash = mix(mix(hash, p->headers[i].name), p->headers[i].value);
    return hash;
}

/* `node` is NULL for a preset with no entry. */
static const struct provider *add_provider(struct document *d, const struct node *at,
                                           const char *name, const struct node *node,
                                           struct config *config) {
    struct provider *p = arena_array(d->arena, 1, sizeof *p);
    if (!p) return NULL;
    const struct preset *namesake = preset_find(span_of(name));
    const struct preset *preset =
        node_field(node, "preset") ? read_preset(d, node_field(node, "preset")) : namesake;
    *p = (struct provider){.name = namesake ? namesake->name : name,
                           .preset = preset ? preset->name : "",
                           .base_url = "",
                           .query = "",
                           .timeouts = config->timeouts,
                           .next = config->providers};
    config->providers = p;
    expect_fields(
        d, node,
        "preset|base_url|dialect|api_key|auth|api_version|headers|ca_file|timeouts|quirks|"
        "errors|repair|prompt_cache|limits|spread_keys|budget");
    read_endpoints(d, at, node, preset, p);
    read_query(d, node_field(node, "api_version"), p, config);
    read_headers(d, node_field(node, "headers"), p, config);
    read_provider_timeouts(d, node_field(node, "timeouts"), &p->timeouts);
    p->has_own_quirks = node_field(node, "quirks") != NULL;
    p->quirks = read_quirks(d, node_field(node, "quirks"), 0);
    p->has_own_dialects = node_field(node, "dialect") != NULL;
    p->repairs = read_flag(d, node_field(node, "repair"), true);
    p->caches_prompts = read_flag(d, node_field(node, "prompt_cache"), true);
    read_error_rules(d, node_field(node, "errors"), p);
    p->ca_file = read_ca_file(d, node_field(node, "ca_file"));

    p->auth = read_auth(d, node_field(node, "auth"), preset, p);
    read_holder(d, node, "provider", p->name, &p->holder, config);
    bool spreads = read_flag(d, node_field(node, "spread_keys"), false);
    if (node_field(node, "api_key"))
        read_key_pool(d, node_field(node, "api_key"), spreads, p, config);
    else if (preset)
        take_preset_key(d, at, preset, p, config);
    p->identity = identity_of(p);
    return document_ok(d) ? p : NULL;
}

void read_providers(struct document *d, const struct node *node, struct config *config) {
    if (!expect_map(d, node, "{work: {base_url: https://llm.example.com/v1}}")) return;
    for (size_t i = 0; i < node->count && document_ok(d); i++) {
        const struct entry *entry = &node->entries[i];
        const char *name = read_text(d, entry->key, "");
        if (strchr(name, '/'))
            document_fail(d, entry->key, "a provider's name cannot have a slash; remove it");
        add_provider(d, entry->key, name, entry->value, config);
    }
}

const struct provider *find_provider(struct document *d, const struct node *at, spw_span name,
                                     struct config *config) {
    for (const struct provider *p = config->providers; p; p = p->next)
        if (span_is_nocase(name, p->name)) return p;
    const struct preset *preset = preset_find(name);
    if (preset) return add_provider(d, at, preset->name, NULL, config);

    struct buffer known = {0};
    for (const struct provider *p = config->providers; p; p = p->next)
        if (!preset_find(span_of(p->name))) buffer_printf(&known, "%s|", p->name);
    fail_unknown(d, at, "provider", name, with_preset_names(d, &known));
    return NULL;
}
