// What translation carries, drops and refuses.
import assert from "node:assert/strict";
import { test } from "node:test";
import { asking, dialects, NAMES, saying, sdks, strictProvider } from "../support/dialects/index.js";
import { chain, serve } from "../support/gateway.js";
import { chunk, completion, DONE, event, fails, FINISH, provider, replies, streams } from "../support/provider.js";

const USER = { role: "user", content: "hi" };
const FUNCTION = { type: "function", function: { name: "f" } };
const PLAIN = Object.fromEntries(NAMES.map((name) => [name, { model: "main", ...dialects[name].write(asking({})) }]));

// `send(client, fields)` gives the reply, and the body that reached the provider as `sent`.
async function setUp(t, target, answer = { text: "hello" }) {
  const mock = await strictProvider(t, target, () => saying(answer));
  const gateway = await serve(t, chain([mock]));
  async function send(client, fields, status = 200) {
    const reply = await gateway.post(dialects[client].path, { ...PLAIN[client], ...fields });
    assert.equal(reply.status, status, reply.text);
    return Object.assign(reply, {
      sent: mock.requests.at(-1)?.json,
      dropped: reply.headers["x-spillway-dropped"]?.split(", ").sort(),
    });
  }
  return { mock, gateway, send };
}

test("a hint with no counterpart is left out and named", async (t) => {
  const { send } = await setUp(t, "chat");
  const system = [{ type: "text", text: "s", cache_control: { type: "ephemeral" } }];
  assert.deepEqual((await send("messages", { system, top_k: 5, "odd\r\nkey": 1 })).dropped, [
    "cache_control",
    "odd_r_nkey",
    "top_k",
  ]);
  assert.deepEqual((await send("responses", { store: false, stream: true })).dropped, ["store"]);
  assert.equal((await send("responses", {})).dropped, undefined);
  const many = await send("responses", Object.fromEntries(Array.from({ length: 500 }, (_, i) => [`field_${i}`, 1])));
  assert.ok(many.dropped.includes("...") && many.dropped.length < 60);
});

test("a target that cannot carry the meaning is skipped for free, and the error says why", async (t) => {
  const [a, b] = [await strictProvider(t, "messages"), await provider(t, replies(200, completion("b")))];
  const routes = { main: ["a/m"], both: ["a/m", "b/m"] };
  const gateway = await serve(t, chain([a, b], { routes, guard: { throttle: 0, limit: 1 } }));
  for (const [client, fields, cause] of [
    ["chat", { n: 2 }, /`n` above 1/],
    ["chat", { modalities: ["text", "audio"] }, /audio/],
    ["chat", { messages: [{ role: "user", content: [{ type: "input_audio", input_audio: {} }] }] }, /input_audio/],
    ["responses", { previous_response_id: "resp_1" }, /previous_response_id/],
    ["responses", { input: [{ role: "user", content: [{ type: "input_file", file_id: "f" }] }] }, /file_id/],
    ["responses", { tools: [{ type: "web_search" }], tool_choice: "required" }, /forces a tool/],
    ["responses", { tools: [{ type: "local_shell" }] }, /local_shell/],
  ]) {
    const { status, json } = await gateway.post(dialects[client].path, { ...PLAIN[client], ...fields });
    assert.deepEqual([status, json.error.code], [400, "unsupported_request"]);
    assert.match(json.error.message, cause);
  }
  assert.equal((await gateway.chat({ model: "both", n: 2 })).trail, "a/m=skipped, b/m=ok");
  b.handler = fails(402);
  assert.match(
    (await gateway.chat({ model: "both", n: 2 })).json.error.message,
    /a\/m: skipped \(.*`n` above 1\); b\/m: billing/,
  );
  assert.equal(a.count, 0);
});

test("a request that cannot be read gets 400 with the path of the field, in its own dialect", async (t) => {
  const [toChat, toMessages] = [await setUp(t, "chat"), await setUp(t, "messages")];
  for (const [client, fields, path] of [
    ["chat", { messages: undefined }, "messages"],
    ["chat", { messages: [USER, 7] }, "messages[1]"],
    ["chat", { messages: [{ role: "robot" }] }, "messages[0].role"],
    [
      "chat",
      { messages: [USER, { role: "assistant", tool_calls: [{ id: "1", function: {} }] }] },
      "messages[1].tool_calls[0].function.name",
    ],
    ["chat", { temperature: "hot" }, "temperature"],
    ["messages", { messages: [{ role: "user", content: [{ type: "text", text: 5 }] }] }, "messages[0].content[0].text"],
    [
      "messages",
      { messages: [{ role: "user", content: [{ type: "image", source: { type: "url" } }] }] },
      "messages[0].content[0].source.url",
    ],
    ["responses", { input: [{ type: "function_call", name: "f", arguments: "" }] }, "input[0].call_id"],
    [
      "responses",
      { tools: [{ type: "namespace", name: "n", tools: [{ type: "function" }] }] },
      "tools[0].tools[0].name",
    ],
  ]) {
    const { json } = await (client === "chat" ? toMessages : toChat).send(client, fields, 400);
    assert.deepEqual(
      [json.error.code, json.error.param, json.type],
      ["invalid_request", path, client === "messages" ? "error" : undefined],
    );
    assert.ok(json.error.message.includes(`\`${path}\``));
  }
  assert.equal(toChat.mock.count + toMessages.mock.count, 0);
});

for (const target of ["chat", "messages"]) {
  test(`custom and namespaced tools work on ${target}, and hosted ones are left out`, async (t) => {
    const patch = '*** Begin\n"é"\\';
    const calls = [
      { id: "c1", name: "edit__patch", args: { input: patch } },
      { id: "c2", name: "mcp__files__read", args: { a: 1 } },
    ];
    const { mock, gateway, send } = await setUp(t, target, { calls });
    const namespace = (name, tool) => ({ type: "namespace", name, tools: [tool] });
    const request = {
      ...PLAIN.responses,
      tools: [
        { type: "web_search" },
        namespace("mcp__files__", { type: "function", name: "read" }),
        { type: "function", name: `a.${"b".repeat(70)}` },
      ],
      input: [
        {
          type: "additional_tools",
          role: "developer",
          tools: [namespace("edit", { type: "custom", name: "patch", format: { definition: "start: x" } })],
        },
        USER,
      ],
    };
    assert.deepEqual((await send("responses", request)).dropped, ["web_search"]);
    assert.match(JSON.stringify(mock.prompts[0].tools[2]), /edit__patch.*start: x/);
    for (const streamed of [false, true]) {
      const { output, next } = await dialects.responses.ask(sdks(gateway), request, streamed);
      assert.deepEqual(
        output.map((item) => [item.type, item.namespace, item.name, item.input ?? item.arguments]),
        [
          ["custom_tool_call", "edit", "patch", patch],
          ["function_call", "mcp__files__", "read", '{"a":1}'],
        ],
      );
      await send("responses", next(calls.map(({ id }) => ({ id, text: "ok" }))));
      assert.deepEqual(
        mock.prompts.at(-1).parts.flatMap((part) => part.call ?? []),
        calls,
      );
    }
  });
}

test("ids that are odd, long or repeated, and arguments that are not JSON, reach Messages in a form that it takes", async (t) => {
  const { mock, send } = await setUp(t, "messages");
  const loop = (id, text) => [
    {
      role: "assistant",
      content: " \n",
      tool_calls: [{ id, type: "function", function: { name: "f", arguments: text } }],
    },
    { role: "tool", tool_call_id: id, content: "" },
  ];
  const messages = [
    USER,
    ...loop("fn.f:0", '{"a":'),
    ...loop("fn.f:0", ""),
    ...loop("x".repeat(99), "[1]"),
    ...loop("c", ' {"b":1}\n'),
    ...loop("c", "{}"),
  ];
  await send("chat", { messages, tools: [FUNCTION] });
  assert.deepEqual(
    mock.prompts[0].parts.flatMap((part) => part.call?.args ?? []),
    [{ _raw: '{"a":' }, {}, { _raw: "[1]" }, { b: 1 }, {}],
  );
});

test("a result's image follows the tool messages on Chat, and later system text keeps its place", async (t) => {
  const { send } = await setUp(t, "chat");
  const image = { type: "input_image", image_url: "https://example.com/a.png" };
  const call = (call_id) => ({ type: "function_call", call_id, name: "f", arguments: "{}" });
  const result = (call_id, output) => ({ type: "function_call_output", call_id, output });
  const developer = (content) => ({ role: "developer", content });
  const input = [
    developer("two"),
    USER,
    call("1"),
    call("2"),
    result("1", [image]),
    developer("late"),
    result("2", "text"),
  ];
  const { sent } = await send("responses", { instructions: "one", input });
  assert.deepEqual(
    sent.messages.map(({ role, content }) => [role, content?.[0]?.type ?? content]),
    [
      ["system", "one\n\ntwo"],
      ["user", "hi"],
      ["assistant", null],
      ["tool", ""],
      ["tool", "text"],
      ["user", "image_url"],
      ["system", "late"],
    ],
  );
});

test("effort, sampling and limits are carried as far as the target allows", async (t) => {
  const [toMessages, toResponses, toChat] = await Promise.all(
    ["messages", "responses", "chat"].map((name) => setUp(t, name)),
  );
  const thinking = await toMessages.send("chat", {
    max_completion_tokens: undefined,
    reasoning_effort: "high",
    temperature: 0.5,
    stop: "END",
  });
  assert.deepEqual(
    [thinking.sent.max_tokens, thinking.sent.thinking.budget_tokens, thinking.sent.stop_sequences, thinking.dropped],
    [32000, 16000, ["END"], ["temperature"]],
  );
  const forced = await toMessages.send("chat", {
    reasoning_effort: "low",
    temperature: 1.7,
    top_p: 0.5,
    tools: [FUNCTION],
    tool_choice: "required",
    parallel_tool_calls: false,
  });
  assert.deepEqual(
    [forced.sent.temperature, forced.sent.tool_choice, forced.dropped],
    [1, { type: "any", disable_parallel_tool_use: true }, ["reasoning_effort", "top_p"]],
  );
  assert.match(
    (await toMessages.send("chat", { response_format: { type: "json_object" } })).sent.system[0].text,
    /JSON/,
  );
  const { sent, dropped } = await toResponses.send("messages", {
    max_tokens: 1,
    stop_sequences: ["x"],
    thinking: { type: "enabled", budget_tokens: 8000 },
  });
  assert.deepEqual(
    [sent.max_output_tokens, sent.store, sent.reasoning.effort, dropped],
    [16, false, "medium", ["stop_sequences"]],
  );
  assert.equal((await toChat.send("messages", { output_config: { effort: "max" } })).sent.reasoning_effort, "high");
});

test("tool calls as real chat providers stream them reach a Messages client whole", async (t) => {
  const a = await provider(t, null);
  const sdk = sdks(await serve(t, chain([a])));
  const call = (fields, name, text) => chunk({ tool_calls: [{ ...fields, function: { name, arguments: text } }] });
  for (const [events, args] of [
    [
      [call({ id: "a" }, "f", '{"n":1}'), call({ id: "b" }, "f", '{"n":2}')],
      [{ n: 1 }, { n: 2 }],
    ],
    [
      [call({ index: 0, id: "" }, "f", '{"n":1}'), call({ index: 0, id: "" }, "f", '{"n":2}')],
      [{ n: 1 }, { n: 2 }],
    ],
    [
      [call({ index: 0, id: "a" }, "f", '{"n"'), chunk({ content: "\n" }), call({ index: 0, id: "a" }, "f", ":1}")],
      [{ n: 1 }],
    ],
    [[call({ index: 0, id: "a" }), call({ index: 0 }, "f", { n: 1 })], [{ n: 1 }]],
    [
      [call({ index: 0, id: "a" }, "f", ""), event({ news: 1 }, "unknown"), call({ index: 1, id: "b" }, "f", "ls -l")],
      [{}, { _raw: "ls -l" }],
    ],
  ]) {
    a.handler = streams(events.join("") + FINISH);
    const { answer } = await dialects.messages.ask(sdk, PLAIN.messages, true);
    assert.deepEqual([answer.calls.map((made) => made.args), answer.stop], [args, "calls"]);
    assert.equal(new Set(answer.calls.map(({ id }) => id)).size, args.length);
  }
});

test("a stream is translated event by event", async (t) => {
  let upstream;
  const a = await provider(t, (response) => streams(chunk({ content: "one" }), "hang")((upstream = response)));
  const gateway = await serve(t, chain([a]));
  for (const client of ["messages", "responses"]) {
    const onData = ({ text }) => /one/.test(text) && !upstream.writableEnded && upstream.end(FINISH + DONE);
    const reply = await gateway.post(dialects[client].path, { ...PLAIN[client], stream: true }, {}, { onData });
    assert.match(reply.events.at(-1).type, /message_stop|response.completed/);
  }
});

test("a provider that ignores `stream` still gives the client a stream", async (t) => {
  const sdk = sdks(await serve(t, chain([await provider(t, replies(200, completion("hello")))])));
  for (const client of NAMES) assert.equal((await dialects[client].ask(sdk, PLAIN[client], true)).answer.text, "hello");
});

test("an overflow reaches each client in the words and codes that its agents know", async (t) => {
  for (const [client, target, stream, pattern] of [
    ["chat", "messages", false, /"code":"context_length_exceeded".*maximum context length/],
    ["messages", "chat", true, /"invalid_request_error".*"prompt is too long/],
    ["responses", "chat", false, /"code":"context_length_exceeded"/],
    ["responses", "messages", true, /response\.failed.*"code":"context_length_exceeded"/],
  ]) {
    const a = await provider(t, fails(500, "the request exceeds the available context size"), { dialect: target });
    const reply = await (await serve(t, chain([a]))).post(dialects[client].path, { ...PLAIN[client], stream });
    assert.equal(reply.status, client === "responses" && stream ? 200 : 400);
    assert.match(reply.text, pattern);
  }
});
