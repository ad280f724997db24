#include "dialect/neutral/usage.h"

#include "core/json/json.h"

#define MOST_TOKENS INT64_C(1000000000000) /* so that no sum of them overflows */

static void take(int64_t *count, spw_span value) {
    int64_t number = spw_json_integer(value, 0);
    if (number > 0 && number <= MOST_TOKENS) *count = number;
}

static void read_messages_usage(struct usage *usage, spw_span object) {
    spw_span input, output, read, written;
    JSON_PICK(object, {"input_tokens", &input}, {"output_tokens", &output},
              {"cache_read_input_tokens", &read}, {"cache_creation_input_tokens", &written});
    int64_t uncached = usage->input - usage->cache_read - usage->cache_written;
    take(&uncached, input);
    take(&usage->cache_read, read);
    take(&usage->cache_written, written);
    take(&usage->output, output);
    usage->input = uncached + usage->cache_read + usage->cache_written;
}

void usage_read(struct usage *usage, enum dialect dialect, spw_span object) {
    if (!json_is_object(object)) return;
    if (dialect == DIALECT_MESSAGES) {
        read_messages_usage(usage, object);
        return;
    }
    bool chat = dialect == DIALECT_CHAT;
    spw_span input, output, input_details, output_details, cache_hits;
    JSON_PICK(object, {chat ? "prompt_tokens" : "input_tokens", &input},
              {chat ? "completion_tokens" : "output_tokens", &output},
              {chat ? "prompt_tokens_details" : "input_tokens_details", &input_details},
              {chat ? "completion_tokens_details" : "output_tokens_details", &output_details},
              {"prompt_cache_hit_tokens", &cache_hits});
    take(&usage->input, input);
    take(&usage->output, output);
    take(&usage->cache_read, span_or(spw_json_get(input_details, "cached_tokens"), cache_hits));
    take(&usage->reasoning, spw_json_get(output_details, "reasoning_tokens"));
    if (usage->cache_read > usage->input) usage->cache_read = usage->input;
}
