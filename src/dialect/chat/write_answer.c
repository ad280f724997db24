#include "dialect/chat/chat.h"
#include "dialect/neutral/writer.h"

static const char *const finish_reasons[] = {"stop", "tool_calls", "length", "content_filter"};

static struct buffer *put_envelope(struct completion *c) {
    struct buffer *out = c->options.out;
    buffer_puts(out, c->options.streamed ? "data: {\"object\":\"chat.completion.chunk\""
                                         : "{\"object\":\"chat.completion\"");
    json_put(out, "id", "\"chatcmpl-");
    buffer_puts(out, c->options.id);
    buffer_putc(out, '"');
    json_put_integer(out, "created", c->options.created_s);
    json_put_raw(out, "model", c->options.model);
    return out;
}

static struct buffer *begin_chunk(struct completion *c) {
    json_put(put_envelope(c), "choices", "[{\"index\":0,\"delta\":{");
    return c->options.out;
}

static void end_chunk(struct buffer *out, const char *finish_reason) {
    buffer_putc(out, '}');
    json_put_text(out, "finish_reason", finish_reason);
    buffer_puts(out, "}]}\n\n");
}

static void begin(struct completion *c) {
    json_put(begin_chunk(c), "role", "\"assistant\",\"content\":\"\"");
    end_chunk(c->options.out, NULL);
}

static void put_call(struct completion *c, struct buffer *out, spw_span arguments) {
    json_put(out, NULL, "{");
    if (c->options.streamed) json_put_integer(out, "index", c->call_count);
    completion_put_call_id(c, out, "id");
    json_put(out, "type",
             c->tool.custom ? "\"custom\",\"custom\":{" : "\"function\",\"function\":{");
    put_string(out, "name", c->tool.name);
    if (c->tool.custom)
        completion_put_custom_input(c, out, "input");
    else
        put_string(out, "arguments", arguments);
    buffer_puts(out, "}}");
}

static void stream_call(struct completion *c) {
    struct buffer *out = begin_chunk(c);
    json_put(out, "tool_calls", "[");
    put_call(c, out, SPAN(""));
    buffer_putc(out, ']');
    end_chunk(out, NULL);
}

static void open(struct completion *c) {
    if (c->block.kind == PART_CALL && !c->tool.custom) stream_call(c);
}

static bool delta(struct completion *c, spw_span text) {
    if (c->tool.custom) return false;
    struct buffer *out = begin_chunk(c);
    if (c->block.kind == PART_CALL) {
        json_put(out, "tool_calls", "[{");
        json_put_integer(out, "index", c->call_count);
        json_put(out, "function", "{");
        put_string(out, "arguments", text);
        buffer_puts(out, "}}]");
    } else {
        put_string(out, c->block.kind == PART_TEXT ? "content" : "reasoning_content", text);
    }
    end_chunk(out, NULL);
    return true;
}

static void close(struct completion *c) {
    struct buffer *kept = &c->kept[c->block.kind];
    if (c->options.streamed) {
        if (c->tool.custom) stream_call(c);
    } else if (c->block.kind == PART_CALL) {
        put_call(c, kept, buffer_span(&c->block.text));
    } else {
        buffer_add(kept, buffer_span(&c->block.text));
    }
}

static void write_whole(struct completion *c) {
    struct buffer *out = put_envelope(c);
    json_put(
        out, "choices",
        "[{\"index\":0,\"logprobs\":null,\"message\":{\"role\":\"assistant\",\"refusal\":null");
    if (c->kept[PART_TEXT].len || !c->call_count)
        put_string(out, "content", buffer_span(&c->kept[PART_TEXT]));
    else
        json_put(out, "content", "null");
    if (c->kept[PART_REASONING].len)
        put_string(out, "reasoning_content", buffer_span(&c->kept[PART_REASONING]));
    if (c->call_count) put_list(out, "tool_calls", &c->kept[PART_CALL]);
    buffer_putc(out, '}');
    json_put_text(out, "finish_reason", finish_reasons[c->stop]);
    buffer_puts(out, "}]");
    put_openai_usage(out, &c->usage, "prompt", "completion");
    buffer_putc(out, '}');
}

static void end(struct completion *c) {
    struct buffer *out = c->options.out;
    if (!c->options.streamed) {
        write_whole(c);
        return;
    }
    end_chunk(begin_chunk(c), finish_reasons[c->stop]);
    if (c->options.wants_usage) {
        json_put(put_envelope(c), "choices", "[]");
        put_openai_usage(out, &c->usage, "prompt", "completion");
        buffer_puts(out, "}\n\n");
    }
    buffer_puts(out, "data: [DONE]\n\n");
}

const struct answer_writer chat_answer_writer = {begin, open, delta,
                                                 close, end,  .keeps_text = false};
