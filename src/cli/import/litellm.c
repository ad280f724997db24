/* LiteLLM's config.yaml: each model name becomes a route of its deployments and then its
 * fallbacks'. */
#include "cli/import/litellm.h"

#include "core/json/json.h"
#include <stdlib.h>

#define SETTINGS                                                                                   \
    "fallbacks|default_fallbacks|context_window_fallbacks|content_policy_fallbacks|num_retries|"   \
    "allowed_fails|cooldown_time|timeout|request_timeout|model_group_alias"

struct deployments {
    struct deployment *all;
    size_t count;
    bool takes_patterns; /* the route that is being written does */
};

static const char *rewrite(struct import *import, const char *text) {
    struct arena *arena = import->document.arena;
    if (span_starts(span_of(text), "os.environ/"))
        return arena_printf(arena, "${%s}", text + strlen("os.environ/"));
    struct buffer literal = {0};
    for (; *text; text++)
        buffer_add(&literal, span_starts(span_of(text), "${") ? SPAN("$$") : (spw_span){text, 1});
    return arena_adopt(arena, &literal);
}

/* The section that has one of these settings, or NULL. */
static const struct node *section_with(const struct import *import, const char *names) {
    const struct node *router = node_field(import->document.root, "router_settings"),
                      *general = node_field(import->document.root, "litellm_settings");
    return import_field(router, names) ? router : import_field(general, names) ? general : NULL;
}

static const struct node *setting(const struct import *import, const char *name) {
    return node_field(section_with(import, name), name);
}

static const struct node *listed_fallbacks(const struct import *import, const char *name) {
    const struct node *list = setting(import, "fallbacks"), *found = NULL;
    for (size_t i = 0; i < node_item_count(list) && !found; i++)
        found = node_field(node_item(list, i), name);
    return found;
}

static bool has_model(struct deployments list, const char *name) {
    for (size_t i = 0; i < list.count; i++)
        if (list.all[i].item && strcmp(list.all[i].name, name) == 0) return true;
    return false;
}

static bool is_wanted(const struct deployment *d, struct deployments list, const char *name) {
    return d->item && !d->is_in_route && (list.takes_patterns || !d->is_pattern) &&
           strcmp(d->name, name) == 0;
}

/* Those of one name and order form a pool. */
static bool has_later_peer(const struct deployment *d, struct deployments list) {
    for (const struct deployment *other = d + 1;
         other < list.all + list.count && other->order == d->order; other++)
        if (is_wanted(other, list, d->name)) return true;
    return false;
}

/* As in LiteLLM, a fallback's own fallbacks follow it. */
static void add_model(struct import *import, struct deployments list, const char *name,
                      const struct node *at, int *room) {
    bool is_new = false, in_pool = false;
    for (struct deployment *d = list.all; d < list.all + list.count; d++) {
        if (!is_wanted(d, list, name)) continue;
        bool goes_on = has_later_peer(d, list);
        d->is_in_route = is_new = true;
        --*room;
        if (*room >= 0 && (in_pool || goes_on))
            import_add_to_balance(import, d->member, !in_pool);
        else if (*room >= 0)
            import_add_to_route(import, d->item);
        in_pool = goes_on;
        if (*room == -1)
            document_warn(&import->document, at,
                          "a route holds %d targets; those from %s on are left out",
                          SPW_MAX_TARGETS, name);
    }
    if (!has_model(list, name))
        document_warn(&import->document, at, "the fallback %s is no model that was imported", name);
    const struct node *next = listed_fallbacks(import, name);
    if (!next) next = listed_fallbacks(import, "*");
    if (!next) next = setting(import, "default_fallbacks");
    for (size_t i = 0; is_new && *room >= 0 && i < node_item_count(next); i++)
        add_model(import, list, node_item(next, i)->text, node_item(next, i), room);
}

static void add_route(struct import *import, struct deployments list, const char *name,
                      const char *model) {
    int room = SPW_MAX_TARGETS;
    for (size_t i = 0; i < list.count; i++) list.all[i].is_in_route = false;
    list.takes_patterns = strchr(name, '*') != NULL;
    import_begin_route(import, name);
    add_model(import, list, model, NULL, &room);
}

static int by_order(const void *a, const void *b) {
    const struct deployment *x = a, *y = b;
    if (x->order != y->order) return x->order < y->order ? -1 : 1;
    return x->place < y->place ? -1 : 1;
}

static void read_routes(struct import *import) {
    const struct node *models = node_field(import->document.root, "model_list"),
                      *aliases = setting(import, "model_group_alias");
    struct deployments list = {
        arena_array(import->document.arena, node_item_count(models), sizeof *list.all), 0, false};
    for (; list.all && list.count < node_item_count(models); list.count++) {
        const struct node *entry = node_item(models, list.count);
        const char *name = import_text(import, entry, "model_name");
        if (!name)
            document_fail(&import->document, entry, "this entry of model_list has no model_name");
        list.all[list.count] = (struct deployment){.name = name, .place = list.count};
        if (name) litellm_deployment(import, entry, &list.all[list.count]);
    }
    if (list.count) qsort(list.all, list.count, sizeof *list.all, by_order);
    for (size_t i = 0; i < list.count; i++) {
        const char *name = list.all[i].name;
        if (!list.all[i].item) continue;
        if (!has_model((struct deployments){list.all, i, false}, name))
            add_route(import, list, name, name);
    }
    for (size_t i = 0; aliases && aliases->kind == NODE_MAP && i < aliases->count; i++) {
        const struct entry *alias = &aliases->entries[i];
        const struct node *model =
            alias->value->kind == NODE_MAP ? node_field(alias->value, "model") : alias->value;
        if (model && has_model(list, model->text) && !has_model(list, alias->key->text))
            add_route(import, list, alias->key->text, model->text);
        else
            document_warn(&import->document, alias->key, "the alias %s is left out",
                          alias->key->text);
    }
}

static void read_bench(struct import *import) {
    const char *cooldown =
        import_text(import, section_with(import, "cooldown_time"), "cooldown_time");
    const struct node *allowed = setting(import, "allowed_fails");
    int64_t allowed_count = allowed ? spw_json_integer(span_of(allowed->text), -1) : -1;
    if (allowed && (allowed_count < 0 || allowed_count > 999)) {
        document_warn(&import->document, allowed,
                      "allowed_fails is left out: it is not a number from 0 to 999");
        allowed = NULL;
    }
    if (!cooldown && !allowed) return;
    buffer_puts(&import->rest, "bench:\n");
    for (spw_span reasons = SPAN("rate_limit|overloaded|server_error|timeout|network|bad_response");
         reasons.len;) {
        spw_span reason = span_cut(&reasons, '|');
        bool counts_failures = allowed && !span_is(reason, "rate_limit");
        if (cooldown || counts_failures)
            buffer_printf(&import->rest, "  %.*s:\n", SPAN_ARG(reason));
        if (cooldown)
            buffer_printf(&import->rest, "    first: %s\n", import_scalar(import, cooldown));
        if (counts_failures)
            buffer_printf(&import->rest, "    after: %d\n", (int)allowed_count + 1);
    }
}

static void note_differences(struct import *import) {
    static const char *const notes[][2] = {
        {"num_retries", "a failed request gets one last resort"},
        {"context_window_fallbacks",
         "add those targets to the route, with a larger context_window"},
        {"content_policy_fallbacks", "a refusal goes back to the client"}};
    const struct node *root = import->document.root;
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (setting(import, notes[i][0]))
            document_warn(&import->document, setting(import, notes[i][0]),
                          "%s has no counterpart: %s", notes[i][0], notes[i][1]);
    import_note_others(
        import, root,
        "model_list|credential_list|router_settings|litellm_settings|general_settings");
    import_note_others(import, node_field(root, "router_settings"), SETTINGS);
    import_note_others(import, node_field(root, "litellm_settings"), SETTINGS);
    import_note_others(import, node_field(root, "general_settings"), "master_key");
}

static void read_config(struct import *import) {
    read_routes(import);
    read_bench(import);
    const char *timeout = import_text(import, section_with(import, "timeout|request_timeout"),
                                      "timeout|request_timeout");
    const char *key =
        import_key(import, node_field(import->document.root, "general_settings"), "master_key");
    if (timeout)
        buffer_printf(&import->rest, "timeouts:\n  total: %s\n", import_scalar(import, timeout));
    if (key)
        buffer_printf(&import->rest, "clients:\n  master: {key: %s, admin: true}\n",
                      import_scalar(import, key));
    note_differences(import);
}

const struct source_format litellm_format = {
    read_config, rewrite,
    "In the agent, keep the model names, and change the base URL from LiteLLM's to:\n"
    "  http://" DEFAULT_LISTEN "/v1\n"};
