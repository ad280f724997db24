import { event } from "../provider.js";
import { argumentsOf, dataUrl, need, only, piecesOf, readTool, sealOf } from "./strict.js";

export const path = "/v1/messages";
const STOP = { end: "end_turn", calls: "tool_use", length: "max_tokens", refusal: "refusal" };
const blocksOf = (content = []) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

function readBlock(role, block, signer) {
  const { type, source } = block;
  if (type === "text") {
    need(
      only(block, "type text cache_control citations").text.trim(),
      "text content blocks must contain non-whitespace text",
    );
    return [{ role, text: block.text }];
  }
  need(["tool_use", "thinking"].includes(type) === (role === "assistant"), `a ${role} message cannot hold ${type}`);
  if (type === "image") return [{ role, image: source.url ?? dataUrl(source.media_type, source.data) }];
  if (type === "document") return [{ role, pdf: source.data }];
  if (type === "thinking") {
    need(block.signature === sealOf(signer, block.thinking), "Invalid `signature` in `thinking` block");
    return [];
  }
  if (type === "tool_result") {
    const texts = blocksOf(block.content || []).map((inner) => readBlock(role, inner)[0].text);
    return [{ role, result: { id: block.tool_use_id, text: texts.join("") } }];
  }
  need(type === "tool_use" && /^[\w-]{1,64}$/.test(block.id), "tool_use.id: String should match pattern");
  need(block.input?.constructor === Object, "tool_use.input: Input should be a valid dictionary");
  return [{ role, call: { id: block.id, name: block.name, args: block.input } }];
}

function checkThinking({ thinking, max_tokens, temperature, tool_choice, messages }) {
  if (thinking?.type !== "enabled") return;
  need(thinking.budget_tokens >= 1024 && thinking.budget_tokens < max_tokens, "budget_tokens is out of range");
  need((temperature ?? 1) === 1 && !["any", "tool"].includes(tool_choice?.type), "not allowed while thinking is on");
  const loop = messages.slice(
    messages.findLastIndex(({ role, content }) => role === "user" && content[0].type !== "tool_result") + 1,
  );
  need(
    !loop.length || loop.some(({ content }) => content[0].type === "thinking"),
    "Expected `thinking`, but found `tool_use`",
  );
}

export function read({ json, headers }, { signer }) {
  only(
    json,
    "model messages system max_tokens stream tools tool_choice temperature top_p stop_sequences thinking output_config metadata",
  );
  need(headers["anthropic-version"], "anthropic-version: header is required");
  need(Number.isInteger(json.max_tokens), "max_tokens: Field required");
  need(
    !(json.temperature > 1) && !("temperature" in json && "top_p" in json),
    "temperature is out of range, or beside top_p",
  );
  need(json.messages.at(-1)?.role === "user", "The conversation must end with a user message");
  const parts = json.messages.flatMap(({ role, content }) => {
    need(["user", "assistant"].includes(role) && content.length, "a message needs a role and content");
    return blocksOf(content).flatMap((block) => readBlock(role, block, signer));
  });
  const ids = parts.filter((part) => part.call).map((part) => part.call.id);
  need(new Set(ids).size === ids.length, "`tool_use` ids must be unique");
  checkThinking(json);
  return {
    system:
      json.system &&
      blocksOf(json.system)
        .map((block) => readBlock("system", block)[0].text)
        .join("\n\n"),
    parts,
    tools: (json.tools ?? []).map((tool) =>
      readTool(
        tool.name,
        tool.description,
        only(tool, "name description input_schema cache_control eager_input_streaming").input_schema,
      ),
    ),
    choice: json.tool_choice?.name ?? json.tool_choice?.type.replace("any", "required"),
    limit: json.max_tokens,
    temperature: json.temperature,
    schema: json.output_config?.format?.schema,
  };
}

function blockOf({ text, image, pdf, call, result }) {
  if (text) return { type: "text", text };
  if (call) return { type: "tool_use", id: call.id, name: call.name, input: call.args };
  if (result) return { type: "tool_result", tool_use_id: result.id, content: result.text };
  if (pdf) return { type: "document", source: { type: "base64", media_type: "application/pdf", data: pdf } };
  const [, media_type, data] = image.match(/^data:(.*);base64,(.*)/) ?? [];
  return { type: "image", source: data ? { type: "base64", media_type, data } : { type: "url", url: image } };
}

export function write({ system, parts, tools, choice, limit, temperature, schema }) {
  const messages = [];
  for (const part of parts) {
    if (messages.at(-1)?.role !== part.role) messages.push({ role: part.role, content: [] });
    messages.at(-1).content.push(blockOf(part));
  }
  return {
    system,
    messages,
    ...(tools.length && { tools: tools.map(({ schema, ...tool }) => ({ ...tool, input_schema: schema })) }),
    tool_choice: tools.some((tool) => tool.name === choice)
      ? { type: "tool", name: choice }
      : choice && { type: choice.replace("required", "any") },
    max_tokens: limit,
    temperature,
    output_config: schema && { format: { type: "json_schema", schema } },
  };
}

export function whole({ reasoning, text, calls, stop, usage }, _, { signer }) {
  const content = [
    ...(reasoning ? [{ type: "thinking", thinking: reasoning, signature: sealOf(signer, reasoning) }] : []),
    ...(text ? [{ type: "text", text }] : []),
    ...calls.map((call) => blockOf({ call })),
  ];
  const counts = {
    input_tokens: usage.input - usage.cached,
    cache_read_input_tokens: usage.cached,
    output_tokens: usage.output,
  };
  return {
    id: "msg_1",
    type: "message",
    role: "assistant",
    model: "m",
    content,
    stop_reason: STOP[stop],
    stop_sequence: null,
    usage: counts,
  };
}

export function events(answer, request, options) {
  const message = whole(answer, request, options);
  const named = (type, fields) => event({ type, ...fields }, type);
  const blockEvents = (block, index) => {
    const [empty, deltas] = {
      text: () => [{ text: "" }, piecesOf(block.text).map((text) => ({ type: "text_delta", text }))],
      thinking: () => [
        { thinking: "", signature: "" },
        [
          ...piecesOf(block.thinking).map((thinking) => ({ type: "thinking_delta", thinking })),
          { type: "signature_delta", signature: block.signature },
        ],
      ],
      tool_use: () => [
        { input: {} },
        ["", ...piecesOf(argumentsOf({ args: block.input }))].map((partial_json) => ({
          type: "input_json_delta",
          partial_json,
        })),
      ],
    }[block.type]();
    return [
      named("content_block_start", { index, content_block: { ...block, ...empty } }),
      ...deltas.map((delta) => named("content_block_delta", { index, delta })),
      named("content_block_stop", { index }),
    ];
  };
  return [
    named("message_start", {
      message: { ...message, content: [], stop_reason: null, usage: { ...message.usage, output_tokens: 1 } },
    }),
    named("ping"),
    ...message.content.flatMap(blockEvents),
    named("message_delta", {
      delta: { stop_reason: message.stop_reason, stop_sequence: null },
      usage: { output_tokens: answer.usage.output },
    }),
    named("message_stop"),
  ];
}

export async function ask({ anthropic }, request, streamed) {
  const { content, stop_reason, usage } = await (streamed
    ? anthropic.messages.stream(request).finalMessage()
    : anthropic.messages.create(request));
  const answer = {
    reasoning: content.map((block) => block.thinking ?? "").join(""),
    text: content.map((block) => block.text ?? "").join(""),
    calls: content
      .filter((block) => block.type === "tool_use")
      .map(({ id, name, input }) => ({ id, name, args: input })),
    stop: Object.keys(STOP).find((stop) => STOP[stop] === stop_reason),
    usage: {
      input: usage.input_tokens + usage.cache_read_input_tokens + (usage.cache_creation_input_tokens ?? 0),
      cached: usage.cache_read_input_tokens,
      output: usage.output_tokens,
    },
  };
  const next = (results) => ({
    ...request,
    messages: [
      ...request.messages,
      { role: "assistant", content },
      { role: "user", content: results.map((result) => blockOf({ result })) },
    ],
  });
  return { answer, next };
}
