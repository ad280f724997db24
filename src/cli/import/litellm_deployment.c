#include "cli/import/litellm.h"
#include "core/json/json.h"
#include "core/millis.h"

/* `set` names fields of the dialect that is sent, and only two are the same in all. */
#define COMMON_FIELDS "temperature|top_p"
#define USUAL_FIELDS "top_k|seed|stop|frequency_penalty|presence_penalty|reasoning_effort"
#define CLAUDE_FIELDS "top_k|thinking"
#define SAMPLING COMMON_FIELDS "|" USUAL_FIELDS "|" CLAUDE_FIELDS
#define LIMITS "max_tokens|max_completion_tokens"
#define PARAMETERS                                                                                 \
    "model|litellm_credential_name|custom_llm_provider|api_base|base_url|api_key|api_version|"     \
    "timeout|stream_timeout|extra_headers|extra_body|order|weight|rpm|max_parallel_"               \
    "requests|aws_region_name|aws_access_key_id|aws_secret_access_key|aws_session_token|aws_"      \
    "profile_name|"                                                                                \
    "aws_bedrock_runtime_endpoint|model_id|vertex_project|vertex_location|vertex_"                 \
    "credentials|" LIMITS "|" SAMPLING

/* LiteLLM's prefixes, where they or their variables are not ours. */
static const struct {
    const char *prefixes, *preset, *api_key;
} aliases[] = {
    {"together_ai", "together", "${TOGETHERAI_API_KEY}"},
    {"fireworks_ai", "fireworks", "${FIREWORKS_AI_API_KEY}"},
    {"nvidia_nim", "nvidia", "${NVIDIA_NIM_API_KEY}"},
    {"ollama_chat", "ollama", NULL},
    {"hosted_vllm", "vllm", NULL},
    {"lm_studio", "lmstudio", NULL},
    {"bedrock_converse", "bedrock", NULL},
    {"vertex_ai|vertex_ai_beta", "vertex", NULL},
};

static spw_span take_prefix(spw_span *model, const char *stated) {
    spw_span rest = *model, prefix = span_cut(&rest, '/');
    if (rest.len && (!stated || span_is(prefix, stated))) {
        *model = rest;
        return prefix;
    }
    if (stated) return span_of(stated);
    if (span_starts(*model, "claude")) return SPAN("anthropic");
    bool is_openai = span_starts(*model, "gpt-") || span_starts(*model, "chatgpt-") ||
                     span_starts(*model, "text-embedding-") ||
                     (model->len > 1 && model->ptr[0] == 'o' && is_digit(model->ptr[1]));
    return is_openai ? SPAN("openai") : NO_SPAN;
}

/* As in "openai/responses/MODEL", a second prefix says how LiteLLM is to call the model. */
static const struct dialect *take_manner(spw_span prefix, spw_span *model) {
    spw_span rest = *model, manner = span_cut(&rest, '/');
    if (span_is(prefix, "bedrock") && rest.len && span_in(manner, "converse|invoke|converse_like"))
        *model = rest;
    if (!span_in(prefix, "openai|azure") || !rest.len ||
        !span_in(manner, "responses|gpt5_series|o_series"))
        return NULL;
    *model = rest;
    return dialect_of_alias(manner);
}

/* LiteLLM adds a path of its own to some providers' api_base. */
static void complete_url(struct import *import, struct imported_target *target) {
    struct imported_provider *p = &target->provider;
    spw_span name = span_of(p->preset->name);
    if (span_in(name, "anthropic|ollama|huggingface"))
        p->base_url = import_url_ending(import, p->base_url, "/v1");
    if (!span_is(name, "azure")) return;
    if (span_in(span_of(p->api_version), "v1|preview|latest")) p->api_version = NULL;
    if (!p->base_url) p->base_url = "${AZURE_API_BASE}";
    if (p->dialect) p->api_version = NULL; /* only the newer URL has the other dialects */
    if (p->api_version) p->dialect = USUAL_DIALECT;
    if (!strstr(p->base_url, "/openai/"))
        p->base_url =
            import_url_ending(import, p->base_url,
                              p->api_version ? arena_printf(import->document.arena,
                                                            "/openai/deployments/%s", target->model)
                                             : "/openai/v1");
}

/* False if there is no way to reach it. */
static bool choose_provider(struct import *import, spw_span prefix,
                            struct imported_target *target) {
    struct imported_provider *p = &target->provider;
    /* "openai/" with an api_base stands for any server that speaks as OpenAI's does. */
    if (p->base_url && span_in(prefix, "|openai|custom_openai|openai_like|litellm_proxy") &&
        !strstr(p->base_url, "//api.openai.com"))
        return true;
    p->preset = preset_find(prefix);
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (!span_in(prefix, aliases[i].prefixes)) continue;
        p->preset = preset_find(span_of(aliases[i].preset));
        if (!p->api_key) p->api_key = aliases[i].api_key;
    }
    if (!p->preset) return false;
    if (span_is(prefix, "fireworks_ai") && !strchr(target->model, '/'))
        target->model =
            arena_printf(import->document.arena, "accounts/fireworks/models/%s", target->model);
    if (p->base_url && !p->api_key && span_is(prefix, "huggingface"))
        p->api_key = "${HF_TOKEN:-unused}";
    complete_url(import, target);
    return true;
}

/* The map that has this field: the parameters, or else the credential that they name. */
static const struct node *holder_of(struct import *import, const struct node *parameters,
                                    const char *names) {
    const struct node *list = node_field(import->document.root, "credential_list");
    const char *wanted = import_text(import, parameters, "litellm_credential_name");
    for (size_t i = 0; wanted && !import_field(parameters, names) && i < node_item_count(list); i++)
        if (span_is(span_of(import_text(import, node_item(list, i), "credential_name")), wanted))
            return node_field(node_item(list, i), "credential_values");
    return parameters;
}

static const char *held_text(struct import *import, const struct node *parameters,
                             const char *name) {
    return import_text(import, holder_of(import, parameters, name), name);
}

static void read_bedrock(struct import *import, const struct node *parameters,
                         struct imported_target *target) {
    struct imported_provider *p = &target->provider;
    const char *id = held_text(import, parameters, "aws_access_key_id"),
               *token = held_text(import, parameters, "aws_session_token");
    const char *secret = import_key(import, holder_of(import, parameters, "aws_secret_access_key"),
                                    "aws_secret_access_key");
    const char *profile = held_text(import, parameters, "aws_profile_name"),
               *arn = import_text(import, parameters, "model_id");
    p->region = held_text(import, parameters, "aws_region_name");
    if (!p->base_url) p->base_url = held_text(import, parameters, "aws_bedrock_runtime_endpoint");
    if (p->base_url && !p->region) p->region = "${AWS_REGION}";
    if (arn) target->model = arn;
    if (p->api_key) return;
    if (id && secret)
        p->credentials = arena_printf(
            import->document.arena, "{access_key_id: %s, secret_access_key: %s%s%s}",
            import_scalar(import, id), import_scalar(import, secret),
            token ? ", session_token: " : "", token ? import_scalar(import, token) : "");
    else if (profile)
        p->credentials = import_aws_command(import, profile);
}

static void read_vertex(struct import *import, const struct node *parameters,
                        struct imported_provider *p) {
    const struct node *file =
        node_field(holder_of(import, parameters, "vertex_credentials"), "vertex_credentials");
    p->project = held_text(import, parameters, "vertex_project");
    p->location = held_text(import, parameters, "vertex_location");
    if (!p->location) p->location = "${VERTEXAI_LOCATION:-us-central1}"; /* as LiteLLM has it */
    if (file && (file->kind != NODE_SCALAR || span_starts(span_trim(span_of(file->text)), "{")))
        document_warn(&import->document, file,
                      "vertex_credentials is left out: save it as a file, and name that in "
                      "GOOGLE_APPLICATION_CREDENTIALS");
    else if (file && file->text[0])
        p->credentials = arena_printf(
            import->document.arena, "{file: %s}",
            import_scalar(import, held_text(import, parameters, "vertex_credentials")));
}

static const char *settable_fields(const struct imported_provider *p) {
    if (p->dialect || !p->preset)
        return !p->dialect || p->dialect == USUAL_DIALECT ? COMMON_FIELDS "|" USUAL_FIELDS
                                                          : COMMON_FIELDS;
    if (p->preset->speaks[1].dialect) return COMMON_FIELDS;
    return p->preset->speaks[0].dialect == USUAL_DIALECT ? COMMON_FIELDS "|" USUAL_FIELDS
                                                         : COMMON_FIELDS "|" CLAUDE_FIELDS;
}

static void read_sampling(struct import *import, const struct node *parameters,
                          struct imported_target *target) {
    for (size_t i = 0; i < parameters->count; i++) {
        const struct node *key = parameters->entries[i].key;
        if (span_in(span_of(key->text), settable_fields(&target->provider))) {
            import_set(import, target, key->text, parameters->entries[i].value);
            document_warn(&import->document, key,
                          "%s becomes `set`, which overrides what a client sends", key->text);
        } else if (span_in(span_of(key->text), SAMPLING)) {
            document_warn(&import->document, key,
                          "%s is left out, since not every dialect of this provider has it; set it "
                          "in the agent",
                          key->text);
        }
    }
}

static int64_t number_at(struct import *import, const struct node *map, const char *names,
                         int64_t otherwise) {
    return spw_json_integer(span_of(import_text(import, map, names)), otherwise);
}

static size_t stars_in(const char *text) {
    size_t count = 0;
    for (; *text; text++) count += *text == '*';
    return count;
}

void litellm_deployment(struct import *import, const struct node *entry,
                        struct deployment *deployment) {
    const char *name = deployment->name;
    struct document *d = &import->document;
    const struct node *parameters = node_field(entry, "litellm_params"),
                      *info = node_field(entry, "model_info");
    const char *written = import_text(import, parameters, "model");
    if (!written) {
        document_fail(d, entry, "%s has no litellm_params.model; check the indentation", name);
        return;
    }
    spw_span model = span_of(written),
             prefix = take_prefix(&model, import_text(import, parameters, "custom_llm_provider"));
    const struct dialect *dialect = take_manner(prefix, &model);
    struct imported_target target = {
        .provider =
            {.dialect = dialect,
             .base_url = import_text(import, holder_of(import, parameters, "api_base|base_url"),
                                     "api_base|base_url"),
             .api_key = import_key(import, holder_of(import, parameters, "api_key"), "api_key"),
             .api_version =
                 import_text(import, holder_of(import, parameters, "api_version"), "api_version"),
             .total = import_text(import, parameters, "timeout"),
             .rpm = import_text(import, node_field(entry, "rpm") ? entry : parameters, "rpm"),
             .concurrency = import_text(import, parameters, "max_parallel_requests"),
             .first_token = import_text(import, parameters, "stream_timeout"),
             .headers = import_field(parameters, "extra_headers")},
        .model = arena_text(d->arena, model),
        .max_output_tokens = import_text(import, parameters, LIMITS),
        .context_window = import_text(import, info, "max_input_tokens")};
    if (stars_in(name) > 1 || stars_in(written) > stars_in(name) || span_find(prefix, SPAN("*"))) {
        document_warn(d, entry,
                      "%s is left out: a name may have one *, and it cannot stand for the provider",
                      name);
        return;
    }
    if (!choose_provider(import, prefix, &target)) {
        document_warn(d, entry,
                      "%s is left out: there is no preset for its provider; add it with a base_url",
                      written);
        return;
    }
    if (span_starts(prefix, "bedrock")) read_bedrock(import, parameters, &target);
    if (span_starts(prefix, "vertex")) read_vertex(import, parameters, &target.provider);
    if (!target.provider.preset && !target.provider.api_key)
        document_warn(d, entry,
                      "%s has no api_key, so none is sent; LiteLLM would send OPENAI_API_KEY",
                      written);
    read_sampling(import, parameters, &target);
    import_set_all(import, &target, node_field(parameters, "extra_body"));
    import_note_others(import, entry, "model_name|litellm_params|model_info|rpm");
    import_note_others(import, parameters, PARAMETERS);
    import_note_others(import, info, "max_input_tokens");
    /* With no weights, LiteLLM shares by the limits. */
    target.weight = ms_min(number_at(import, parameters, "weight|rpm", 1), 1000000);
    deployment->order = number_at(import, parameters, "order", INT64_MAX - 1);
    deployment->is_pattern = stars_in(written);
    if (target.weight < 1) deployment->order = INT64_MAX; /* it is picked only when the rest fail */
    deployment->item = import_target(import, &target, &deployment->member);
}
