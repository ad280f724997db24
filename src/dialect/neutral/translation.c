#include "dialect/neutral/translation.h"

#include "dialect/codec.h"
#include "dialect/neutral/names.h"

#define MODEL_FIRST "{\"model\":\"\""

static void write_draft(struct draft *draft, struct prompt *prompt, enum dialect to) {
    struct buffer *out = &draft->text;
    buffer_puts(out, MODEL_FIRST);
    if (prompt->stream) json_put(out, "stream", "true");
    size_t conversation = codec_of(to)->write_request(out, prompt);
    buffer_putc(out, '}');
    if (out->failed) return;
    spw_span text = buffer_span(out);
    draft->body = (struct body){.text = text,
                                .model = span_first(span_after(text, strlen(MODEL_FIRST) - 2), 2),
                                .longest = span_after(span_first(text, text.len - 1), conversation),
                                .stream = prompt->stream};
    draft->has_reasoning = parts_have(prompt_parts(prompt), PART_REASONING);
}

bool translate(struct translation *translation, const struct body *body, enum dialect from,
               enum dialect to, struct budget *budget) {
    struct draft *draft = &translation->drafts[to];
    *draft = (struct draft){.text.budget = budget};
    struct prompt prompt = {.parts.budget = budget,
                            .tools.budget = budget,
                            .stream = body->stream,
                            .report = &draft->report};
    codec_of(from)->read_request(&prompt, body);
    prompt_settle(&prompt);
    if (!prompt_failed(&prompt) && buffer_set_capacity(&draft->text, draft_size(body)))
        write_draft(draft, &prompt, to);

    buffer_free(&translation->tool_table);
    translation->tool_table.budget = budget;
    tool_table_fill(&translation->tool_table, &prompt);
    translation->wants_usage = prompt.wants_usage;
    draft->made = !prompt.parts.failed && !prompt.tools.failed && !draft->text.failed &&
                  !translation->tool_table.failed;
    if (!draft->made || prompt_failed(&prompt)) buffer_free(&draft->text);
    buffer_free(&prompt.parts);
    buffer_free(&prompt.tools);
    return draft->made;
}

void translation_free_drafts(struct translation *translation) {
    for (size_t i = 0; i < DIALECT_COUNT; i++) buffer_free(&translation->drafts[i].text);
}

void translation_free(struct translation *translation) {
    translation_free_drafts(translation);
    buffer_free(&translation->tool_table);
}
