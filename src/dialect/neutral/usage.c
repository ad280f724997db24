#include "dialect/neutral/usage.h"

#include "core/json/json.h"

#define MOST_TOKENS INT64_C(1000000000000) /* so that no sum of them overflows */

void usage_take(int64_t *count, spw_span value) {
    int64_t number = spw_json_integer(value, 0);
    if (number > 0 && number <= MOST_TOKENS) *count = number;
}

void usage_read_totals(struct usage *usage, const struct usage_fields *fields, spw_span object) {
    spw_span input, output, input_details, output_details, cache_hits;
    JSON_PICK(object, {fields->input, &input}, {fields->output, &output},
              {fields->input_details, &input_details}, {fields->output_details, &output_details},
              {"prompt_cache_hit_tokens", &cache_hits});
    usage_take(&usage->input, input);
    usage_take(&usage->output, output);
    usage_take(&usage->cache_read,
               span_or(spw_json_get(input_details, "cached_tokens"), cache_hits));
    usage_take(&usage->reasoning, spw_json_get(output_details, "reasoning_tokens"));
    if (usage->cache_read > usage->input) usage->cache_read = usage->input;
}
