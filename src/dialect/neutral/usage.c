#include "dialect/neutral/usage.h"

#include "core/json/json.h"

#define MOST_TOKENS INT64_C(1000000000000) /* so that no sum of them overflows */

void usage_take(int64_t *count, spw_span value) {
    int64_t number = spw_json_integer(value, 0);
    if (number > 0 && number <= MOST_TOKENS) *count = number;
}

void usage_read_totals(struct usage *usage, const struct usage_fields *fields, spw_span object) {
    spw_span input, output, total, input_details, output_details, hits, cached, read, reasoning;
    JSON_PICK(object, {fields->input, &input}, {fields->output, &output}, {"total_tokens", &total},
              {fields->input_details, &input_details}, {fields->output_details, &output_details},
              {"prompt_cache_hit_tokens", &hits}, {"cached_tokens", &cached},
              {"cache_read_input_tokens", &read}, {"reasoning_tokens", &reasoning});
    int64_t stated_total = 0;
    usage_take(&stated_total, total);
    usage_take(&usage->input, input);
    usage_take(&usage->output, output);
    usage_take(&usage->cache_read, span_or(hits, span_or(cached, read)));
    usage_take(&usage->cache_read, spw_json_get(input_details, "cached_tokens"));
    usage_take(&usage->reasoning,
               span_or(spw_json_get(output_details, "reasoning_tokens"), reasoning));
    usage_take(&usage->cache_written, spw_json_get(input_details, "cache_write_tokens"));
    if (usage->cache_read > usage->input) usage->cache_read = usage->input;
    if (usage->cache_written > usage->input - usage->cache_read)
        usage->cache_written = usage->input - usage->cache_read;
    /* Some providers leave reasoning out of the output, which their total shows. */
    if (stated_total == usage->input + usage->output + usage->reasoning)
        usage->output += usage->reasoning;
}
