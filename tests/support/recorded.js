// What a provider's reply says, read with none of the gateway's code: { text, calls, stop, usage }.
const objectOf = (args) => {
  const value = typeof args === "string" ? JSON.parse(args.trim() || "{}") : args;
  return value ?? {};
};

export const eventsOf = (body) =>
  body
    .split(/\r?\n/)
    .filter((line) => /^data: *\{/.test(line))
    .map((line) => JSON.parse(line.slice(5)));

// Some providers leave reasoning out of the output count. Their total shows it.
function totals(input = 0, cached = 0, output = 0, reasoning = 0, total) {
  return {
    input,
    cached: Math.min(cached, input),
    output: total === input + output + reasoning ? output + reasoning : output,
  };
}

function chat(parts) {
  const said = { text: "", calls: [] };
  let finish, usage;
  for (const { choices, ...rest } of parts) {
    const [{ message, delta, finish_reason } = {}] = choices ?? [];
    const { content, refusal, tool_calls } = (parts.length > 1 ? delta : (message ?? delta)) ?? {};
    if (refusal) said.stop = "refusal";
    said.text += Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? refusal ?? "");
    for (const [place, { index = place, id, function: call = {} }] of (tool_calls ?? []).entries()) {
      let open = said.calls.findLast((known) => known.index === index);
      if (!open || (id && id !== open.id && call.name))
        said.calls.push((open = { index, id, name: call.name, args: "" }));
      open.args += call.arguments ?? "";
    }
    finish = finish_reason || finish;
    usage = rest.usage ?? rest.x_groq?.usage ?? usage;
  }
  return {
    ...said,
    stop: { length: "length", model_length: "length", content_filter: "refusal" }[finish] ?? said.stop,
    usage: totals(
      usage?.prompt_tokens,
      usage?.prompt_tokens_details?.cached_tokens ?? usage?.prompt_cache_hit_tokens ?? usage?.cached_tokens,
      usage?.completion_tokens,
      usage?.completion_tokens_details?.reasoning_tokens,
      usage?.total_tokens,
    ),
  };
}

function messages(parts) {
  const blocks = [];
  let stop;
  const usage = {};
  for (const part of parts) {
    const message = part.message ?? part;
    blocks.push(...(message.content ?? []));
    if (part.content_block) blocks.push({ ...part.content_block, index: part.index, json: "" });
    const open = blocks.findLast(({ index }) => index === part.index);
    if (part.delta?.text) open.text += part.delta.text;
    if (part.delta?.partial_json) open.json += part.delta.partial_json;
    stop = part.delta?.stop_reason ?? message.stop_reason ?? stop;
    for (const [name, count] of Object.entries(message.usage ?? {})) usage[name] = count ?? usage[name];
  }
  const cached = usage.cache_read_input_tokens ?? 0;
  return {
    text: blocks.map((block) => (block.type === "text" ? block.text : "")).join(""),
    calls: blocks
      .filter(({ type }) => type === "tool_use")
      .map(({ name, input, json }) => ({ name, args: json || input })),
    stop: { max_tokens: "length", model_context_window_exceeded: "length", refusal: "refusal" }[stop],
    usage: totals(
      (usage.input_tokens ?? 0) + cached + (usage.cache_creation_input_tokens ?? 0),
      cached,
      usage.output_tokens,
    ),
  };
}

function responses(parts) {
  const last = parts.findLast((part) => part.response ?? part.output);
  const { output, usage, status, incomplete_details } = last.response ?? last;
  const items = output?.length
    ? output
    : parts.filter(({ type }) => type === "response.output_item.done").map(({ item }) => item);
  const content = items.flatMap((item) => (item.type === "message" ? item.content : []));
  const isRefused = incomplete_details?.reason === "content_filter" || content.some((part) => part.refusal);
  return {
    text: content.map((part) => part.text ?? part.refusal ?? "").join(""),
    calls: items.filter(({ type }) => type === "function_call").map(({ name, arguments: args }) => ({ name, args })),
    stop: isRefused ? "refusal" : status === "incomplete" ? "length" : undefined,
    usage: totals(
      usage?.input_tokens,
      usage?.input_tokens_details?.cached_tokens,
      usage?.output_tokens,
      usage?.output_tokens_details?.reasoning_tokens,
      usage?.total_tokens,
    ),
  };
}

export const isStream = (body) => !body.trimStart().startsWith("{");

export function meaningOf(dialect, body) {
  const { text, calls, stop, usage } = { chat, messages, responses }[dialect](
    isStream(body) ? eventsOf(body) : [JSON.parse(body)],
  );
  return {
    text,
    calls: calls.map(({ name, args }) => ({ name, args: objectOf(args) })),
    stop: stop ?? (calls.length ? "calls" : "end"),
    usage,
  };
}
