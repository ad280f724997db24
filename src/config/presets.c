#include "config/presets.h"

#define ALL_DIALECTS "chat|responses|messages"
#define PRESET(preset, url, speaks, ...)                                                           \
    { .name = preset, .base_url = url, .dialects = speaks, .key_variables = __VA_ARGS__ }

const struct preset presets[] = {
    PRESET("anthropic", "https://api.anthropic.com/v1", "messages", "ANTHROPIC_API_KEY",
           .auth = AUTH_X_API_KEY),
    PRESET("azure", NULL, "chat|responses", "AZURE_OPENAI_API_KEY|AZURE_API_KEY",
           .auth = AUTH_API_KEY),
    PRESET("cerebras", "https://api.cerebras.ai/v1", "chat", "CEREBRAS_API_KEY"),
    PRESET("deepseek", "https://api.deepseek.com", ALL_DIALECTS, "DEEPSEEK_API_KEY",
           .messages_url = "https://api.deepseek.com/anthropic/v1"),
    PRESET("fireworks", "https://api.fireworks.ai/inference/v1", "chat|messages",
           "FIREWORKS_API_KEY"),
    PRESET("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "chat",
           "GEMINI_API_KEY|GOOGLE_API_KEY"),
    PRESET("groq", "https://api.groq.com/openai/v1", "chat|responses", "GROQ_API_KEY"),
    PRESET("huggingface", "https://router.huggingface.co/v1", "chat|responses",
           "HF_TOKEN|HUGGINGFACE_API_KEY"),
    PRESET("llamacpp", "http://localhost:8080/v1", ALL_DIALECTS, "LLAMACPP_API_KEY",
           .key_optional = true),
    PRESET("lmstudio", "http://localhost:1234/v1", ALL_DIALECTS, "LMSTUDIO_API_KEY",
           .key_optional = true),
    PRESET("mistral", "https://api.mistral.ai/v1", "chat", "MISTRAL_API_KEY"),
    PRESET("moonshot", "https://api.moonshot.ai/v1", ALL_DIALECTS, "MOONSHOT_API_KEY",
           .messages_url = "https://api.moonshot.ai/anthropic/v1"),
    PRESET("nous", "https://inference-api.nousresearch.com/v1", "chat", "NOUS_API_KEY"),
    PRESET("nvidia", "https://integrate.api.nvidia.com/v1", "chat", "NVIDIA_API_KEY"),
    PRESET("ollama", "http://localhost:11434/v1", ALL_DIALECTS, "OLLAMA_API_KEY",
           .key_optional = true),
    PRESET("openai", "https://api.openai.com/v1", "chat|responses", "OPENAI_API_KEY"),
    PRESET("openrouter", "https://openrouter.ai/api/v1", ALL_DIALECTS, "OPENROUTER_API_KEY"),
    PRESET("together", "https://api.together.ai/v1", "chat", "TOGETHER_API_KEY"),
    PRESET("vllm", "http://localhost:8000/v1", ALL_DIALECTS, "VLLM_API_KEY", .key_optional = true),
    PRESET("xai", "https://api.x.ai/v1", "chat|responses", "XAI_API_KEY"),
    PRESET("zai", "https://api.z.ai/api/paas/v4", "chat|messages",
           "ZAI_API_KEY|GLM_API_KEY|ZHIPU_API_KEY",
           .messages_url = "https://api.z.ai/api/anthropic/v1"),
};

const size_t preset_count = COUNT_OF(presets);

const struct preset *preset_find(spw_span name) {
    for (size_t i = 0; i < preset_count; i++)
        if (span_is_nocase(name, presets[i].name)) return &presets[i];
    return NULL;
}
