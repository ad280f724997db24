#include "config/presets.h"

#include <stdlib.h>

#define AT(name, url)                                                                              \
    { &name##_dialect, url, false }
#define PARTIAL(name)                                                                              \
    { &name##_dialect, NULL, true }
#define CHAT AT(chat, NULL)
#define MESSAGES AT(messages, NULL)
#define RESPONSES AT(responses, NULL)

const struct preset presets[] = {
    {"anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", .speaks = {MESSAGES},
     .auth = AUTH_X_API_KEY},
    {"azure", NULL, "AZURE_OPENAI_API_KEY|AZURE_API_KEY", .speaks = {CHAT, RESPONSES},
     .auth = AUTH_API_KEY},
    {"bedrock", NULL, "AWS_BEARER_TOKEN_BEDROCK",
     .speaks = {AT(bedrock, NULL), AT(chat, "/openai/v1")}},
    {"cerebras", "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", .speaks = {CHAT}},
    {"deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY",
     .speaks = {CHAT, PARTIAL(responses), AT(messages, "https://api.deepseek.com/anthropic/v1")}},
    {"fireworks", "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY",
     .speaks = {CHAT, MESSAGES}},
    {"gemini", "https://generativelanguage.googleapis.com/v1beta/openai",
     "GEMINI_API_KEY|GOOGLE_API_KEY",
     .speaks = {CHAT, AT(gemini, "https://generativelanguage.googleapis.com/v1beta")},
     .auth = AUTH_BY_DIALECT},
    {"groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY",
     .speaks = {CHAT, PARTIAL(responses)}},
    {"huggingface", "https://router.huggingface.co/v1", "HF_TOKEN|HUGGINGFACE_API_KEY",
     .speaks = {CHAT, RESPONSES}},
    {"llamacpp", "http://localhost:8080/v1", "LLAMACPP_API_KEY",
     .speaks = {CHAT, PARTIAL(responses), PARTIAL(messages)}, .key_optional = true},
    {"lmstudio", "http://localhost:1234/v1", "LMSTUDIO_API_KEY",
     .speaks = {CHAT, RESPONSES, MESSAGES}, .key_optional = true},
    {"mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY", .speaks = {CHAT}},
    {"moonshot", "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY",
     .speaks = {CHAT, RESPONSES, AT(messages, "https://api.moonshot.ai/anthropic/v1")}},
    {"nous", "https://inference-api.nousresearch.com/v1", "NOUS_API_KEY", .speaks = {CHAT}},
    {"nvidia", "https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY", .speaks = {CHAT}},
    {"ollama", "http://localhost:11434/v1", "OLLAMA_API_KEY",
     .speaks = {CHAT, PARTIAL(responses), PARTIAL(messages)}, .key_optional = true},
    {"openai", "https://api.openai.com/v1", "OPENAI_API_KEY", .speaks = {CHAT, RESPONSES}},
    {"openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY",
     .speaks = {CHAT, RESPONSES, MESSAGES}},
    {"together", "https://api.together.ai/v1", "TOGETHER_API_KEY", .speaks = {CHAT}},
    {"vertex", NULL, "",
     .speaks = {AT(vertex, "/publishers/anthropic"), AT(gemini, "/publishers/google"),
                AT(chat, "/endpoints/openapi")}},
    {"vllm", "http://localhost:8000/v1", "VLLM_API_KEY", .speaks = {CHAT, RESPONSES, MESSAGES},
     .key_optional = true},
    {"xai", "https://api.x.ai/v1", "XAI_API_KEY", .speaks = {CHAT, PARTIAL(responses)}},
    {"zai", "https://api.z.ai/api/paas/v4", "ZAI_API_KEY|GLM_API_KEY|ZHIPU_API_KEY",
     .speaks = {CHAT, AT(messages, "https://api.z.ai/api/anthropic/v1")}},
};

const size_t preset_count = COUNT_OF(presets);

const struct preset *preset_find(spw_span name) {
    for (size_t i = 0; i < preset_count; i++)
        if (span_is_nocase(name, presets[i].name)) return &presets[i];
    return NULL;
}

/* OpenAI has been moving tools from Chat to Responses, a version at a time. */
static enum avoidance openai_chat_avoidance(const char *model) {
    if (!span_starts(span_of(model), "gpt-") || strstr(model, "-chat")) return AVOID_NEVER;
    char *end;
    long major = strtol(model + strlen("gpt-"), &end, 10),
         minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    if (major < 5 || major > 30) return AVOID_NEVER; /* gpt-35-turbo */
    if (strstr(model, "-codex") || strstr(model, "-pro")) return AVOID_ALWAYS;
    if (major > 5 || minor >= 6) return AVOID_WITH_TOOLS;
    return minor >= 4 ? AVOID_WITH_TOOLS_AND_EFFORT : AVOID_NEVER;
}

/* A cloud serves each family of models in one dialect. A profile's ARN hides its model, and is
 * taken for Claude. NULL for other providers. */
static const struct dialect *cloud_dialect(const struct provider *provider, const char *model) {
    bool is_claude = strcasestr(model, "claude") ||
                     strstr(model, ":application-inference-profile/") ||
                     strstr(model, ":provisioned-model/");
    if (strcmp(provider->preset, "bedrock") == 0)
        return is_claude ? &bedrock_dialect : &chat_dialect;
    if (strcmp(provider->preset, "vertex") != 0) return NULL;
    if (is_claude) return &vertex_dialect;
    return strchr(model, '/') ? &chat_dialect : &gemini_dialect;
}

void choose_dialects(struct link *link) {
    const struct provider *provider = link->provider;
    const struct dialect *only =
        provider->has_own_dialects ? NULL : cloud_dialect(provider, link->model);
    link->first_dialect = only ? only : provider->first_dialect;
    link->spoken = 0;
    for (size_t i = 0; i < DIALECT_COUNT; i++)
        if (provider->homes[i] && (!only || dialects[i] == only)) link->spoken |= 1U << i;

    const struct preset *preset = preset_find(span_of(provider->preset));
    if (!preset || provider->has_own_dialects) return;
    for (const struct preset_dialect *spoken = preset->speaks;
         spoken < preset->speaks + DIALECT_COUNT; spoken++)
        if (spoken->is_partial && spoken->dialect != provider->first_dialect)
            link->avoid[dialect_index(spoken->dialect)] = AVOID_ALWAYS;
    if (strcmp(preset->name, "openai") == 0)
        link->avoid[DIALECT_chat] = openai_chat_avoidance(link->model);
}

unsigned caching_dialects(const struct provider *provider, const char *model) {
    bool is_claude = strcasestr(model, "claude") || span_starts(span_of(model), "anthropic/");
    if (strcmp(provider->preset, "openrouter") == 0) return is_claude ? ~0U : 0;
    unsigned bits =
        is_claude || strcmp(provider->preset, "anthropic") == 0 ? 1U << DIALECT_messages : 0;
    if (provider->homes[DIALECT_bedrock] || provider->homes[DIALECT_vertex])
        bits |= 1U << DIALECT_bedrock | 1U << DIALECT_vertex;
    return bits;
}

const struct dialect *dialect_of_alias(spw_span name) {
    if (span_is_nocase(name, "anthropic_messages")) return &messages_dialect;
    if (span_in(name, "codex_responses|responses")) return &responses_dialect;
    return NULL;
}
