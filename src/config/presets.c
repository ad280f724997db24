#include "config/presets.h"

#define AT(name, url)                                                                              \
    { &name##_dialect, url }
#define CHAT AT(chat, NULL)
#define MESSAGES AT(messages, NULL)
#define RESPONSES AT(responses, NULL)

const struct preset presets[] = {
    {"anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", .speaks = {MESSAGES},
     .auth = AUTH_X_API_KEY},
    {"azure", NULL, "AZURE_OPENAI_API_KEY|AZURE_API_KEY", .speaks = {CHAT, RESPONSES},
     .auth = AUTH_API_KEY},
    {"cerebras", "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", .speaks = {CHAT}},
    {"deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY",
     .speaks = {CHAT, RESPONSES, AT(messages, "https://api.deepseek.com/anthropic/v1")}},
    {"fireworks", "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY",
     .speaks = {CHAT, MESSAGES}},
    {"gemini", "https://generativelanguage.googleapis.com/v1beta/openai",
     "GEMINI_API_KEY|GOOGLE_API_KEY", .speaks = {CHAT}},
    {"groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", .speaks = {CHAT, RESPONSES}},
    {"huggingface", "https://router.huggingface.co/v1", "HF_TOKEN|HUGGINGFACE_API_KEY",
     .speaks = {CHAT, RESPONSES}},
    {"llamacpp", "http://localhost:8080/v1", "LLAMACPP_API_KEY",
     .speaks = {CHAT, RESPONSES, MESSAGES}, .key_optional = true},
    {"lmstudio", "http://localhost:1234/v1", "LMSTUDIO_API_KEY",
     .speaks = {CHAT, RESPONSES, MESSAGES}, .key_optional = true},
    {"mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY", .speaks = {CHAT}},
    {"moonshot", "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY",
     .speaks = {CHAT, RESPONSES, AT(messages, "https://api.moonshot.ai/anthropic/v1")}},
    {"nous", "https://inference-api.nousresearch.com/v1", "NOUS_API_KEY", .speaks = {CHAT}},
    {"nvidia", "https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY", .speaks = {CHAT}},
    {"ollama", "http://localhost:11434/v1", "OLLAMA_API_KEY", .speaks = {CHAT, RESPONSES, MESSAGES},
     .key_optional = true},
    {"openai", "https://api.openai.com/v1", "OPENAI_API_KEY", .speaks = {CHAT, RESPONSES}},
    {"openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY",
     .speaks = {CHAT, RESPONSES, MESSAGES}},
    {"together", "https://api.together.ai/v1", "TOGETHER_API_KEY", .speaks = {CHAT}},
    {"vllm", "http://localhost:8000/v1", "VLLM_API_KEY", .speaks = {CHAT, RESPONSES, MESSAGES},
     .key_optional = true},
    {"xai", "https://api.x.ai/v1", "XAI_API_KEY", .speaks = {CHAT, RESPONSES}},
    {"zai", "https://api.z.ai/api/paas/v4", "ZAI_API_KEY|GLM_API_KEY|ZHIPU_API_KEY",
     .speaks = {CHAT, AT(messages, "https://api.z.ai/api/anthropic/v1")}},
};

const size_t preset_count = COUNT_OF(presets);

const struct preset *preset_find(spw_span name) {
    for (size_t i = 0; i < preset_count; i++)
        if (span_is_nocase(name, presets[i].name)) return &presets[i];
    return NULL;
}

const struct dialect *dialect_of_alias(spw_span name) {
    if (span_is_nocase(name, "anthropic_messages")) return &messages_dialect;
    if (span_is_nocase(name, "codex_responses")) return &responses_dialect;
    return NULL;
}
