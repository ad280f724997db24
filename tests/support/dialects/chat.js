import { DONE, event } from "../provider.js";
import { argumentsOf, dataUrl, need, only, parseArguments, piecesOf, readTool } from "./strict.js";

export const path = "/v1/chat/completions";
const FINISH = { end: "stop", calls: "tool_calls", length: "length", refusal: "content_filter" };

function readContent(role, content) {
  if (typeof content === "string") return content ? [{ role, text: content }] : [];
  need(content?.length, "content must be a string or a list that is not empty");
  return content.map((part) => {
    only(part, `type ${part.type}`);
    if (part.type === "text") return { role, text: part.text };
    need(role === "user", `${part.type} is only allowed in a user message`);
    if (part.type === "image_url") return { role, image: part.image_url.url };
    need(part.type === "file" && part.file.filename, "a file needs a filename");
    return { role, pdf: part.file.file_data.match(/^data:application\/pdf;base64,(.*)/)[1] };
  });
}

function readMessage(message, extraKeys) {
  const {
    role,
    content,
    tool_calls: calls,
  } = only(message, `role content tool_calls tool_call_id refusal annotations parsed ${extraKeys}`);
  if (role === "tool")
    return [{ role: "user", result: { id: message.tool_call_id, text: readContent(role, content)[0]?.text ?? "" } }];
  need(["system", "developer", "user", "assistant"].includes(role), `Invalid role ${role}`);
  need(calls?.length !== 0, "tool_calls is empty");
  return [
    ...readContent(role, calls ? (content ?? "") : content),
    ...(calls ?? []).map(({ id, type, function: { name, arguments: text } }) => {
      need(type === "function" && id.length <= 40 && /^[\w-]+$/.test(name), "Invalid tool call");
      return { role, call: { id, name, args: parseArguments(text) } };
    }),
  ];
}

export function read({ json }, { messageKeys = "reasoning_content" }) {
  only(
    json,
    "model messages stream stream_options tools tool_choice parallel_tool_calls max_tokens max_completion_tokens " +
      "temperature top_p stop response_format reasoning_effort store",
  );
  need(json.stream || !json.stream_options, "stream_options needs stream");
  need(json.tools?.length ?? !("parallel_tool_calls" in json), "tools is empty");
  need(!json.response_format?.json_schema || json.response_format.json_schema.name, "json_schema needs a name");
  const parts = json.messages.flatMap((message) => readMessage(message, messageKeys));
  return {
    system: ["system", "developer"].includes(parts[0]?.role) ? parts.shift().text : undefined,
    parts,
    tools: (json.tools ?? []).map(({ function: tool }) => readTool(tool.name, tool.description, tool.parameters)),
    choice: json.tool_choice?.function?.name ?? json.tool_choice,
    limit: json.max_completion_tokens ?? json.max_tokens,
    temperature: json.temperature,
    schema: json.response_format?.json_schema?.schema,
  };
}

const callOf = (call) => ({
  id: call.id,
  type: "function",
  function: { name: call.name, arguments: argumentsOf(call) },
});

export function write({ system, parts, tools, choice, limit, temperature, schema }) {
  const messages = system ? [{ role: "system", content: system }] : [];
  for (const { role, text, image, pdf, call, result } of parts) {
    if (result) messages.push({ role: "tool", tool_call_id: result.id, content: result.text });
    else if (messages.at(-1)?.role !== role) messages.push({ role, content: null });
    const message = messages.at(-1);
    if (call) (message.tool_calls ??= []).push(callOf(call));
    if (text) (message.content ??= []).push({ type: "text", text });
    if (image) (message.content ??= []).push({ type: "image_url", image_url: { url: image } });
    if (pdf)
      (message.content ??= []).push({
        type: "file",
        file: { filename: "a.pdf", file_data: dataUrl("application/pdf", pdf) },
      });
  }
  return {
    messages,
    ...(tools.length && {
      tools: tools.map(({ schema, ...tool }) => ({ type: "function", function: { ...tool, parameters: schema } })),
    }),
    tool_choice: tools.some((tool) => tool.name === choice) ? { type: "function", function: { name: choice } } : choice,
    max_completion_tokens: limit,
    temperature,
    response_format: schema && { type: "json_schema", json_schema: { name: "out", schema } },
  };
}

const usageOf = ({ input, cached, output }) => ({
  prompt_tokens: input,
  completion_tokens: output,
  total_tokens: input + output,
  prompt_tokens_details: { cached_tokens: cached },
});

export function whole({ reasoning, text, calls, stop, usage }) {
  const message = { role: "assistant", content: text || null, reasoning_content: reasoning || undefined };
  if (calls.length) message.tool_calls = calls.map(callOf);
  const choices = [{ index: 0, message, finish_reason: FINISH[stop] }];
  return { id: "c1", object: "chat.completion", created: 1, model: "m", choices, usage: usageOf(usage) };
}

// The arguments of parallel calls are interleaved, as the format allows.
export function events({ reasoning, text, calls, stop, usage }, { json }) {
  const envelope = { id: "c1", object: "chat.completion.chunk", created: 1, model: "m" };
  const chunk = (delta, finish_reason = null) => event({ ...envelope, choices: [{ index: 0, delta, finish_reason }] });
  const pieces = calls.flatMap((call, index) =>
    piecesOf(argumentsOf(call)).map((piece, place) => ({ index, piece, place })),
  );
  return [
    chunk({ role: "assistant", content: "" }),
    ...piecesOf(reasoning).map((reasoning_content) => chunk({ reasoning_content })),
    ...piecesOf(text).map((content) => chunk({ content })),
    ...calls.map((call, index) => chunk({ tool_calls: [{ index, ...callOf({ ...call, args: "" }) }] })),
    ...pieces
      .sort((a, b) => a.place - b.place)
      .map(({ index, piece }) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
    chunk({}, FINISH[stop]),
    json.stream_options?.include_usage ? event({ ...envelope, choices: [], usage: usageOf(usage) }) : "",
    DONE,
  ];
}

// Ollama has the second name, and a Chat client gets its bytes.
const reasoningOf = (message) => message?.reasoning_content ?? message?.reasoning ?? "";

// Through the official SDK. `next(results)` is the request that continues the tool loop.
export async function ask({ openai }, request, streamed) {
  let reasoning = "";
  const completion = streamed
    ? await openai.chat.completions
        .stream({ ...request, stream_options: { include_usage: true } })
        .on("chunk", (chunk) => (reasoning += reasoningOf(chunk.choices[0]?.delta)))
        .finalChatCompletion()
    : await openai.chat.completions.create(request);
  const [{ message, finish_reason }] = completion.choices;
  const { prompt_tokens, completion_tokens, prompt_tokens_details } = completion.usage;
  const answer = {
    reasoning: reasoning || reasoningOf(message),
    text: message.content ?? "",
    calls: (message.tool_calls ?? []).map((call) => ({
      id: call.id,
      name: call.function.name,
      args: parseArguments(call.function.arguments),
    })),
    stop: Object.keys(FINISH).find((stop) => FINISH[stop] === finish_reason),
    usage: { input: prompt_tokens, cached: prompt_tokens_details?.cached_tokens ?? 0, output: completion_tokens },
  };
  const next = (results) => ({
    ...request,
    messages: [
      ...request.messages,
      message,
      ...results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text })),
    ],
  });
  return { answer, next };
}
