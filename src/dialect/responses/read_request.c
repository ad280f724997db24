#include "dialect/edit/seals.h"
#include "dialect/neutral/reader.h"
#include "dialect/responses/responses.h"

#define HOSTED_ITEMS                                                                               \
    "web_search_call|file_search_call|tool_search_call|code_interpreter_call|"                     \
    "image_generation_call|mcp_call|mcp_list_tools"

static void read_content(const struct list_reader *at, const char *name, struct part place,
                         spw_span content) {
    struct prompt *prompt = at->prompt;
    struct list_reader parts = read_list(at, name, content);
    spw_span type, text, refusal, image, file_id, data, url, filename, cache;
    read_check(at, name, content, STRING | LIST | REQUIRED);
    prompt_add_text(prompt, place, json_inner(content));
    while (READ_ITEM(&parts, {"type", &type, STRING | REQUIRED}, {"text", &text, STRING},
                     {"refusal", &refusal, STRING}, {"image_url", &image, STRING},
                     {"file_id", &file_id, STRING}, {"file_data", &data, STRING},
                     {"file_url", &url, STRING}, {"filename", &filename, STRING},
                     {"cache_control", &cache, OBJECT})) {
        struct part media = place;
        media.kind = spw_json_is(type, "input_image") ? PART_IMAGE : PART_DOCUMENT;
        media.filename = json_inner(filename);
        if (span_in(json_inner(type), "input_text|output_text|refusal"))
            prompt_add_text(prompt, place, read_string(&parts, "text", span_or(text, refusal)));
        else if (file_id.ptr)
            prompt_refuse(prompt, "a file_id, since the file is stored at one provider");
        else if (media.kind == PART_IMAGE)
            prompt_add_url(prompt, media, read_string(&parts, "image_url", image));
        else if (!spw_json_is(type, "input_file"))
            prompt_refuse(prompt, "content of type %.*s", SPAN_ARG(span_first(type, 64)));
        else if (url.ptr)
            prompt_add_url(prompt, media, json_inner(url));
        else
            read_file_data(prompt, media, read_string(&parts, "file_data", data));
        prompt_mark(prompt, cache);
    }
}

static void read_tools(const struct list_reader *at, spw_span list, spw_span scope) {
    struct list_reader tools = read_list(at, "tools", list);
    spw_span type, name, description, schema, strict, format, inner;
    while (READ_ITEM(&tools, {"type", &type, STRING | REQUIRED}, {"name", &name, STRING},
                     {"description", &description, STRING}, {"parameters", &schema, OBJECT},
                     {"strict", &strict, FLAG}, {"format", &format, OBJECT},
                     {"tools", &inner, LIST})) {
        if (spw_json_is(type, "namespace") && !scope.ptr) {
            if (spw_json_filled(description))
                DROP(&tools.prompt->report->dropped, "namespace.description");
            read_tools(&tools, inner, read_string(&tools, "name", name));
        } else if (spw_json_is(type, "function") || spw_json_is(type, "custom")) {
            prompt_add_tool(
                tools.prompt,
                (struct tool){read_string(&tools, "name", name), scope, json_inner(description),
                              json_inner(spw_json_get(format, "definition")), schema,
                              json_is_true(strict), spw_json_is(type, "custom"), NO_SPAN});
        } else {
            prompt_add_foreign_tool(tools.prompt, json_inner(type));
        }
    }
}

struct item_fields {
    spw_span type, role, content, call_id, name, scope, arguments, input, output, summary, sealed,
        tools;
};

static void read_reasoning(const struct list_reader *at, const struct item_fields *f) {
    bool has_content = spw_json_filled(f->content);
    struct list_reader texts =
        read_list(at, has_content ? "content" : "summary", has_content ? f->content : f->summary);
    struct part part = {.kind = PART_REASONING, .seal = seal_carried(f->sealed)};
    spw_span text;
    while (READ_ITEM(&texts, {"type", NULL, ANY}, {"text", &text, STRING})) {
        part.text = json_inner(text);
        prompt_add(at->prompt, part);
        part.seal = NO_SPAN;
    }
    if (texts.index < 0) prompt_add(at->prompt, part);
}

static void read_call(const struct list_reader *at, const struct item_fields *f, bool custom) {
    struct part call = {.kind = PART_CALL,
                        .form = custom ? ARGUMENTS_CUSTOM : ARGUMENTS_TEXT,
                        .scope = json_inner(f->scope)};
    call.id = read_string(at, "call_id", f->call_id);
    call.name = read_string(at, "name", f->name);
    call.text =
        custom ? read_string(at, "input", f->input) : read_string(at, "arguments", f->arguments);
    prompt_add(at->prompt, call);
}

static void read_input_item(const struct list_reader *at, const struct item_fields *f) {
    struct prompt *prompt = at->prompt;
    spw_span type = json_inner(f->type);
    if (!type.ptr || span_is(type, "message")) {
        read_content(at, "content", (struct part){.role = read_role(at, f->role)}, f->content);
    } else if (span_is(type, "function_call") || span_is(type, "custom_tool_call")) {
        read_call(at, f, span_is(type, "custom_tool_call"));
    } else if (span_is(type, "function_call_output") || span_is(type, "custom_tool_call_output")) {
        prompt_add(prompt, (struct part){.kind = PART_RESULT,
                                         .id = read_string(at, "call_id", f->call_id)});
        read_content(at, "output", (struct part){.role = ROLE_USER, .in_result = true}, f->output);
    } else if (span_is(type, "reasoning")) {
        read_reasoning(at, f);
    } else if (span_is(type, "additional_tools") || span_is(type, "tool_search_output")) {
        read_tools(at, f->tools, NO_SPAN);
    } else if (span_is(type, "item_reference")) {
        prompt_refuse(prompt,
                      "an item_reference, since nothing is stored here; set `store` to false "
                      "(in the AI SDK, providerOptions: {openai: {store: false}})");
    } else if (span_in(type, HOSTED_ITEMS)) {
        dropped_add(&prompt->report->dropped, type);
    } else {
        prompt_refuse(prompt, "an item of type %.*s", SPAN_ARG(span_first(f->type, 64)));
    }
}

static void read_input(const struct list_reader *root, spw_span input) {
    struct list_reader items = read_list(root, "input", input);
    struct item_fields f;
    prompt_add_text(root->prompt, (struct part){.role = ROLE_USER}, json_inner(input));
    while (READ_ITEM(&items, {"type", &f.type, STRING}, {"role", &f.role, STRING},
                     {"content", &f.content, ANY}, {"call_id", &f.call_id, STRING},
                     {"name", &f.name, STRING}, {"namespace", &f.scope, STRING},
                     {"arguments", &f.arguments, ANY}, {"input", &f.input, ANY},
                     {"output", &f.output, ANY}, {"summary", &f.summary, LIST},
                     {"encrypted_content", &f.sealed, STRING}, {"tools", &f.tools, LIST},
                     {"id", NULL, ANY}, {"status", NULL, ANY}, {"parsed_arguments", NULL, ANY}))
        read_input_item(&items, &f);
}

static void read_choice(const struct list_reader *root, spw_span choice) {
    spw_span type, name;
    if (!JSON_PICK(choice, {"type", &type}, {"name", &name})) {
        root->prompt->choice = read_choice_mode(root, "tool_choice", choice);
    } else if (span_in(read_string(root, "tool_choice.type", type), "function|custom")) {
        root->prompt->choice = CHOICE_NAMED;
        root->prompt->chosen = read_string(root, "tool_choice.name", name);
    } else {
        prompt_refuse(root->prompt, "a tool_choice of type %.*s", SPAN_ARG(span_first(type, 64)));
    }
}

static void read_output(const struct list_reader *root, spw_span text, spw_span reasoning) {
    struct format *format = &root->prompt->format;
    spw_span details, type, effort;
    READ_OBJECT(root, "text", text, {"format", &details, OBJECT});
    READ_OBJECT(root, "text.format", details, {"type", &type, STRING | REQUIRED},
                {"name", &format->name, STRING}, {"description", &format->description, STRING},
                {"schema", &format->schema, OBJECT}, {"strict", &format->strict, FLAG});
    read_format_type(root, "text.format.type", type);
    READ_OBJECT(root, "reasoning", reasoning, {"effort", &effort, STRING});
    root->prompt->effort = effort_named(json_inner(effort));
}

static void refuse_stored(struct prompt *prompt, const char *field) {
    prompt_refuse(prompt, "`%s`, which names what one provider has stored", field);
}

void responses_read_request(struct prompt *prompt, const struct body *body) {
    static const struct field_names names = {"stop", "reasoning.effort", "text.format",
                                             "reasoning_items"};
    const struct list_reader root = {.prompt = prompt};
    spw_span instructions, input, tools, choice, parallel, text, reasoning, previous, conversation,
        stored, background;
    prompt->names = &names;
    if (!READ_BODY(
            &root, body, {"input", &input, STRING | LIST}, {"instructions", &instructions, STRING},
            {"tools", &tools, LIST}, {"tool_choice", &choice, STRING | OBJECT},
            {"parallel_tool_calls", &parallel, FLAG}, {"text", &text, OBJECT},
            {"reasoning", &reasoning, OBJECT}, {"max_output_tokens", &prompt->max_tokens, NUMBER},
            {"temperature", &prompt->temperature, NUMBER}, {"top_p", &prompt->top_p, NUMBER},
            {"previous_response_id", &previous, ANY}, {"conversation", &conversation, ANY},
            {"prompt", &stored, ANY}, {"background", &background, FLAG},
            {"cache_control", &prompt->cache, OBJECT}))
        return;
    if (previous.ptr) refuse_stored(prompt, "previous_response_id");
    if (conversation.ptr) refuse_stored(prompt, "conversation");
    if (stored.ptr) refuse_stored(prompt, "prompt");
    if (json_is_true(background)) prompt_refuse(prompt, "a `background` request");
    read_check(&root, "input", input, ANY | REQUIRED);
    prompt->one_call_at_a_time = json_is_false(parallel);
    prompt_add_text(prompt, (struct part){.role = ROLE_SYSTEM}, json_inner(instructions));
    read_tools(&root, tools, NO_SPAN);
    read_input(&root, input);
    read_choice(&root, choice);
    read_output(&root, text, reasoning);
}
