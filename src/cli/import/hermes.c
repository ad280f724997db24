/* hermes-agent's config.yaml: its model and fallbacks become the route "*". */
#include "cli/import/import.h"

#define ENDPOINT_KEYS                                                                              \
    "api|base_url|url|api_key|key_env|api_key_env|key_cmd|transport|api_mode|extra_headers|"       \
    "default_headers|extra_body|context_length|"

/* hermes's names for providers, where they or their variables are not ours. */
static const struct alias {
    const char *names, *preset, *api_key, *base_url, *mode;
} aliases[] = {
    {"google|google-gemini|google-ai-studio", .preset = "gemini"},
    {"grok", .preset = "xai"},
    {"aws|aws-bedrock|amazon-bedrock", .preset = "bedrock"},
    {"google-vertex|vertex-ai", .preset = "vertex"},
    {"openai-api", .preset = "openai"},
    {"llama.cpp|llama-cpp", .preset = "llamacpp"},
    {"kimi-coding", NULL, "${KIMI_API_KEY}", "https://api.kimi.com/coding/v1",
     "anthropic_messages"},
    {"minimax", NULL, "${MINIMAX_API_KEY}", "https://api.minimax.io/anthropic/v1",
     "anthropic_messages"},
    {"minimax-cn", NULL, "${MINIMAX_CN_API_KEY}", "https://api.minimaxi.com/anthropic/v1",
     "anthropic_messages"},
    {"deepinfra", NULL, "${DEEPINFRA_API_KEY}", .base_url = "https://api.deepinfra.com/v1/openai"},
    {"alibaba", NULL, "${DASHSCOPE_API_KEY}",
     .base_url = "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"},
    {"alibaba-coding-plan", NULL, "${ALIBABA_CODING_PLAN_API_KEY}",
     .base_url = "https://coding-intl.dashscope.aliyuncs.com/v1"},
    {"ai-gateway", NULL, "${AI_GATEWAY_API_KEY}", .base_url = "https://ai-gateway.vercel.sh/v1"},
    {"kilocode", NULL, "${KILOCODE_API_KEY}", .base_url = "https://api.kilo.ai/api/gateway"},
    {"opencode-zen", NULL, "${OPENCODE_ZEN_API_KEY}", .base_url = "https://opencode.ai/zen/v1"},
    {"xiaomi", NULL, "${XIAOMI_API_KEY}", .base_url = "https://api.xiaomimimo.com/v1"},
    {"kimi-coding-cn", "moonshot", "${KIMI_CN_API_KEY}", .base_url = "https://api.moonshot.cn/v1"},
    {"ollama-cloud", "ollama", "${OLLAMA_API_KEY}", .base_url = "https://ollama.com/v1"},
};

static const char *unchanged(struct import *import, const char *text) {
    (void)import;
    return text;
}

static const struct preset *preset_at(const char *url) {
    for (size_t i = 0; url && i < preset_count; i++)
        if (presets[i].base_url && !presets[i].key_optional &&
            span_starts(span_of(url), presets[i].base_url) &&
            strlen(url) <= strlen(presets[i].base_url) + 1)
            return &presets[i];
    return NULL;
}

static const struct node *named_entry(struct import *import, const char *name) {
    const struct node *root = import->document.root, *legacy = node_field(root, "custom_providers");
    const struct node *entry = node_field(node_field(root, "providers"), name);
    for (size_t i = 0; !entry && i < node_item_count(legacy); i++)
        if (same_name(span_of(import_text(import, node_item(legacy, i), "name")), span_of(name)))
            entry = node_item(legacy, i);
    return entry;
}

static const char *or_else(const char *text, const char *otherwise) {
    return text ? text : otherwise;
}

/* hermes gives the line to a shell. Ours has none, so one that needs it names it. */
static const char *key_command(struct import *import, const char *line) {
    struct buffer out = {0}, literal = {0};
    bool needs_shell = strpbrk(line, "|&;<>()$`\\\"'*?[#~=") != NULL;
    for (const char *c = line; *c; c++)
        buffer_add(&literal, span_starts(span_of(c), "${") ? SPAN("$$") : (spw_span){c, 1});
    line = arena_adopt(import->document.arena, &literal);
    if (needs_shell) buffer_printf(&out, "sh, -c, %s", import_scalar(import, line));
    for (spw_span rest = span_of(line); !needs_shell && (rest = span_trim(rest)).len;)
        buffer_printf(
            &out, "%s%s", out.len ? ", " : "",
            import_scalar(import, arena_text(import->document.arena, span_cut(&rest, ' '))));
    return arena_printf(import->document.arena, "{command: [%s]}",
                        arena_adopt(import->document.arena, &out));
}

/* Each cloud has a section of its own. False if the provider is none. */
static bool read_cloud(struct import *import, struct imported_target *target) {
    struct imported_provider *p = &target->provider;
    spw_span name = span_of(p->preset ? p->preset->name : NULL), host = span_of(p->base_url);
    if (!span_in(name, "bedrock|vertex")) return false;
    const struct node *section = node_field(import->document.root, name.ptr);
    const char *region = import_text(import, section, "region"),
               *profile = import_text(import, section, "profile");
    import_note_others(import, section, "region|profile|project_id");
    if (span_has_any(host, "//bedrock-runtime.|aiplatform.googleapis.com")) p->base_url = NULL;
    if (span_is(name, "vertex")) {
        p->project = import_text(import, section, "project_id");
        p->location = or_else(region, "global");
        if (span_starts(span_of(target->model), "google/")) target->model += strlen("google/");
        return true;
    }
    span_cut(&host, '.');
    if (!region && !p->base_url && host.len)
        region = arena_text(import->document.arena, span_cut(&host, '.'));
    p->region = or_else(region, "${AWS_REGION:-us-east-1}");
    if (profile && !p->api_key && !p->key_source)
        p->credentials = import_aws_command(import, profile);
    return true;
}

static void read_endpoint(struct import *import, const struct node *entry,
                          struct imported_target *target) {
    struct imported_provider *p = &target->provider;
    const char *variable = import_text(import, entry, "key_env|api_key_env"),
               *mode = import_text(import, entry, "transport|api_mode");
    const char *url = import_text(import, entry, "api|base_url|url");
    /* hermes's own example leaves OpenRouter's URL beside any provider. */
    if (url && !((p->preset || p->base_url) && preset_at(url))) p->base_url = url;
    if (variable) p->api_key = arena_printf(import->document.arena, "${%s}", variable);
    p->api_key = or_else(import_key(import, entry, "api_key"), p->api_key);
    if (import_field(entry, "key_cmd"))
        p->key_source = key_command(import, import_text(import, entry, "key_cmd"));
    if (dialect_of_alias(span_of(mode))) p->dialect = dialect_of_alias(span_of(mode));
    const struct node *headers = import_field(entry, "extra_headers|default_headers");
    if (headers) p->headers = headers;
    target->context_window =
        or_else(import_text(import, entry, "context_length"), target->context_window);
    import_set_all(import, target, node_field(entry, "extra_body"));
}

static void choose_preset(struct imported_provider *p, const char *name) {
    p->preset = preset_find(span_of(name));
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (span_in(span_of(name), aliases[i].names))
            *p = (struct imported_provider){.preset = preset_find(span_of(aliases[i].preset)),
                                            .dialect = dialect_of_alias(span_of(aliases[i].mode)),
                                            .base_url = aliases[i].base_url,
                                            .api_key = aliases[i].api_key};
}

/* hermes takes OpenRouter's spelling of Claude's names for Anthropic too. */
static const char *anthropic_model(struct import *import, const char *model) {
    struct buffer name = {0};
    for (const char *c =
             model + (span_starts(span_of(model), "anthropic/") ? strlen("anthropic/") : 0);
         *c; c++)
        buffer_putc(&name, (char)(*c == '.' ? '-' : *c));
    return arena_adopt(import->document.arena, &name);
}

/* Begins `*route` with its first target, and then sets that to NULL. */
static void add_target(struct import *import, const struct node *entry, const char **route) {
    struct document *d = &import->document;
    struct imported_target target = {.model = entry->kind == NODE_SCALAR
                                                  ? entry->text
                                                  : import_text(import, entry, "default|model")};
    struct imported_provider *p = &target.provider;
    const char *name = or_else(import_text(import, entry, "provider"), "auto");
    bool is_custom = span_starts_nocase(span_of(name), "custom:");
    if (is_custom) name += strlen("custom:");
    const struct node *named = named_entry(import, name);
    if (!is_custom && !import_field(named, "api|base_url|url")) choose_preset(p, name);
    p->name = span_is_nocase(span_of(name), "auto") ? NULL : name;
    read_endpoint(import, named, &target);
    read_endpoint(import, entry, &target);
    import_note_others(import, named, ENDPOINT_KEYS "name|default_model|model|models|enabled");
    import_note_others(import, entry, ENDPOINT_KEYS "provider|default|model|fallback_providers");

    target.model = or_else(target.model, import_text(import, named, "default_model|model"));
    if (target.model && !target.context_window)
        target.context_window = import_text(
            import, node_field(node_field(named, "models"), target.model), "context_length");
    if (!p->preset) p->preset = preset_at(p->base_url);
    if (!p->name && !p->base_url) {
        p->preset = preset_find(SPAN("openrouter"));
        document_warn(d, entry, "no provider is named, so this is taken to be openrouter");
    }
    bool is_cloud = read_cloud(import, &target);
    if (is_cloud) p->dialect = NULL;
    const struct preset *anthropic = preset_find(SPAN("anthropic"));
    bool is_anthropic = p->preset == anthropic;
    if (is_anthropic || p->dialect == anthropic->speaks[0].dialect)
        p->base_url = import_url_ending(import, p->base_url, "/v1");
    if (p->preset == preset_find(SPAN("nous")) && !p->api_key)
        document_warn(d, entry, "hermes signs in to nous with OAuth; Spillway needs NOUS_API_KEY");

    if (span_is(span_of(name), "kimi-coding"))
        document_warn(d, entry,
                      "kimi-coding is taken to be Kimi Code; with a key that does not start with "
                      "sk-kimi-, use the preset moonshot");
    if (!target.model) {
        document_warn(d, entry, "this entry names no model, and is left out");
    } else if (span_in(span_of(import_text(import, named, "enabled")), "false|no|off")) {
        document_warn(d, entry, "%s is not enabled, and is left out", name);
    } else if (!is_cloud && !p->base_url && !(p->preset && p->preset->base_url)) {
        document_warn(
            d, entry,
            "%s/%s is left out: there is no preset for it; add it with a base_url and an API key",
            name, target.model);
    } else {
        if (is_anthropic) target.model = anthropic_model(import, target.model);
        if (*route) import_begin_route(import, *route);
        *route = NULL;
        import_add_to_route(import, import_target(import, &target, NULL));
    }
    buffer_free(&target.set);
}

static void add_targets(struct import *import, const struct node *list, const char **route) {
    for (size_t i = 0; i < node_item_count(list); i++)
        add_target(import, node_item(list, i), route);
}

/* Sub-agents may have a chain of their own. */
static void read_delegation(struct import *import, const struct node *primary) {
    const struct node *delegation = node_field(import->document.root, "delegation");
    const struct node *fallbacks = import_field(delegation, "fallback_providers");
    const char *route = "delegation";
    if (!fallbacks) return;
    add_targets(import, import_field(delegation, "model") ? delegation : primary, &route);
    add_targets(import, fallbacks, &route);
    document_warn(&import->document, fallbacks,
                  "these become the route \"delegation\"; in hermes, make that delegation's model, "
                  "and remove its provider and fallback_providers");
}

static void read_config(struct import *import) {
    const struct node *root = import->document.root, *primary = import_field(root, "model");
    const char *route = "*";
    add_targets(import, primary, &route);
    add_targets(import, import_field(root, "fallback_providers"), &route);
    add_targets(import, import_field(root, "fallback_model"), &route);
    read_delegation(import, primary);
    for (size_t i = 0; root->kind == NODE_MAP && i < root->count; i++)
        if (span_in(span_of(root->entries[i].key->text),
                    "fallback|auxiliary|provider_routing|credential_pool_strategies"))
            document_warn(&import->document, root->entries[i].key, "%s has no counterpart",
                          root->entries[i].key->text);
}

const struct source_format hermes_format = {
    read_config, unchanged,
    "Spillway reads keys from its environment. To use those of hermes:\n"
    "  set -a; . ~/.hermes/.env; set +a; spillway serve -c spillway.yaml\n\n"
    "Then, in hermes's config, remove fallback_providers and fallback_model, and replace model "
    "with:\n"
    "  model:\n"
    "    provider: custom\n"
    "    base_url: http://" DEFAULT_LISTEN "/v1\n"
    "    default: main\n"};
