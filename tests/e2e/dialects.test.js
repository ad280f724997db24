// The official SDKs, against strict mocks of every dialect.
import assert from "node:assert/strict";
import { test } from "node:test";
import { random } from "../support/client.js";
import { asking, dialects, NAMES, saying, sdks, strictProvider } from "../support/dialects/index.js";
import { chain, serve } from "../support/gateway.js";

const IMAGE = "data:image/png;base64,iVBORw0KGgo=";
const WEATHER = {
  name: "weather",
  description: "Look it up",
  schema: { type: "object", properties: { city: { type: "string" } } },
};
const PROMPT = asking({
  system: "Answer in Français.",
  parts: [
    { role: "user", text: 'Zürich and 東京? 😀 "quoted"\n' },
    { role: "user", image: IMAGE },
  ],
  tools: [WEATHER],
});
const CALLS = saying({
  reasoning: "Two cities, so två calls.",
  text: "Je vérifie… 😀",
  calls: ["Zürich", '東京 \\ "x"'].map((city, i) => ({ id: `call_${i}`, name: "weather", args: { city } })),
});
const RESULTS = CALLS.calls.map(({ id }) => ({ id, text: `12 °C for ${id}` }));
const FINAL = saying({ reasoning: "Done.", text: "Il fait 12 °C." });
const model = ({ parts }) => (parts.at(-1).result ? FINAL : CALLS);
const requestOf = (client, prompt, route = "main") => ({ model: route, ...dialects[client].write(prompt) });
const withoutUndefined = (value) => JSON.parse(JSON.stringify(value));

for (const client of NAMES) {
  for (const target of NAMES) {
    for (const mode of ["whole", "streamed", "cut short"]) {
      test(`${client} to ${target}, ${mode}`, async (t) => {
        const mock = await strictProvider(t, target, model);
        const sdk = sdks(await serve(t, chain([mock])));
        const first = await dialects[client].ask(sdk, requestOf(client, PROMPT), mode !== "whole");
        assert.deepEqual(first.answer, CALLS);
        mock.cut = mode === "cut short";
        const second = dialects[client].ask(sdk, first.next(RESULTS), mode !== "whole");
        if (mock.cut) await assert.rejects(second, /broke off/);
        else assert.deepEqual((await second).answer, FINAL);
        const said = [{ text: CALLS.text }, ...CALLS.calls.map((call) => ({ call }))].map((part) => ({
          role: "assistant",
          ...part,
        }));
        const parts = [...PROMPT.parts, ...said, ...RESULTS.map((result) => ({ role: "user", result }))];
        assert.deepEqual(withoutUndefined(mock.prompts), [PROMPT, { ...PROMPT, parts }]);
      });
    }
  }
}

const THINKS = {
  chat: { reasoning_effort: "low" },
  messages: { thinking: { type: "enabled", budget_tokens: 2000 } },
  responses: { reasoning: { effort: "low" } },
  gemini: { thinkingConfig: { thinkingLevel: "LOW" } },
};

for (const client of NAMES) {
  test(`a ${client} tool loop moves through every dialect and back, and no provider refuses it`, async (t) => {
    let turn = 0;
    const calls = () =>
      saying({ reasoning: `turn ${turn}`, calls: [{ id: `call_${turn}`, name: "weather", args: {} }] });
    const mocks = await Promise.all(
      ["messages", "responses", "chat", "gemini"].map((name) => strictProvider(t, name, calls)),
    );
    const gateway = await serve(t, chain(mocks));
    const sdk = sdks(gateway);
    let request = { ...requestOf(client, PROMPT), ...THINKS[client] };
    for (; turn < 9; turn++) {
      await gateway.post("/reset"); // or a target that failed lately would be passed over
      mocks.forEach((mock, i) => (mock.down = i < turn % 4));
      const { answer, next } = await dialects[client].ask(sdk, request, turn % 2);
      assert.equal(answer.reasoning, `turn ${turn}`);
      assert.equal(mocks[turn % 4].prompts.at(-1).parts.filter((part) => part.result).length, turn);
      request = next([{ id: answer.calls[0].id, text: "ok" }]);
    }
    assert.deepEqual(
      mocks.flatMap((mock) => mock.refusals),
      [],
    );
    // Each provider gets its own reasoning back, unless the client's dialect has no place for a seal.
    const count = (mock, pattern) => mock.requests.at(-1).text.match(pattern)?.length ?? 0;
    assert.deepEqual(
      [
        count(mocks[0], /"signature"/g),
        count(mocks[1], /"encrypted_content":/g),
        count(mocks[3], /"thoughtSignature":"(?!skip)/g),
      ],
      client === "chat" ? [0, 0, 0] : [2, 2, 1],
    );
  });
}

for (const [client, target] of [
  ["messages", "messages"],
  ["responses", "responses"],
  ["responses", "messages"],
]) {
  test(`${client} to ${target}: another provider's seal is refused once, unseen, and then left out`, async (t) => {
    let turn = 0;
    const calls = () =>
      saying({ reasoning: `turn ${turn}`, calls: [{ id: `call_${turn}`, name: "weather", args: {} }] });
    const [a, b] = [await strictProvider(t, target, calls), await strictProvider(t, target, calls)];
    const sdk = sdks(await serve(t, chain([a, b], { bench: { overloaded: { first: 0 } } })));
    let request = { ...requestOf(client, PROMPT), ...THINKS[client] };
    for (; turn < 4; turn++) {
      a.down = turn === 0;
      const { answer, next } = await dialects[client].ask(sdk, request, true);
      request = next([{ id: answer.calls[0].id, text: "ok" }]);
    }
    assert.deepEqual([a.prompts.length, a.refusals.length, b.count], [3, 1, 1]);
    assert.deepEqual(a.requests.at(-1).text.match(/turn \d/g), ["turn 1", "turn 2"]);
  });
}

function generate(roll) {
  const some = (least, most, make) => Array.from({ length: least + roll(most - least + 1) }, (_, i) => make(i));
  const text = () =>
    `x${some(0, 8, () => roll.of(["a", " ", "é", "語", "😀", '"', "\\", "\n", "\u0001", "{", "data: ", "\\u0041", "/"])).join("")}`;
  const value = (depth) =>
    roll.of([text, () => roll(99) / 4, () => null, () => (depth ? some(0, 2, () => object(depth - 1)) : true)])();
  const object = (depth) => Object.fromEntries(some(0, 3, () => [text(), value(depth)]));
  const tools = some(0, 3, (i) => ({
    name: `tool-${i}`,
    description: text(),
    schema: { type: "object", properties: object(1) },
  }));
  let ids = 0;
  const calls = () => some(0, tools.length, () => ({ id: `id_${ids++}`, name: roll.of(tools).name, args: object(2) }));
  const media = () => roll.of([{ image: IMAGE }, { image: "https://example.com/a.png?x=1" }, { pdf: "JVBERi0=" }]);
  const userTurn = () => [{ text: text() }, ...some(0, 2, media)].map((part) => ({ role: "user", ...part }));
  const exchange = () => {
    const made = calls();
    return [
      ...(made.length && roll(2) ? [] : [{ role: "assistant", text: text() }]),
      ...made.map((call) => ({ role: "assistant", call })),
      ...made.map(({ id }) => ({ role: "user", result: { id, text: roll(5) ? text() : "" } })),
      ...(made.length && roll(2) ? [] : userTurn()),
    ];
  };
  const prompt = {
    system: roll(2) ? text() : undefined,
    parts: [...userTurn(), ...some(0, 4, exchange).flat()],
    tools,
    choice: tools.length ? roll.of([undefined, "auto", "none", "required", tools[0].name]) : undefined,
    limit: 16 + roll(9000),
    temperature: roll.of([undefined, 0, 0.25, 1]),
    schema: roll(4)
      ? undefined
      : { type: "object", properties: { a: { enum: [object(1)] } }, additionalProperties: false },
  };
  const usage = { input: 50 + roll(99), cached: roll(50), output: 1 + roll(99) };
  const answer = saying({
    reasoning: roll(2) ? text() : "",
    text: text(),
    calls: calls(),
    usage,
    ...(!roll(4) && { stop: roll.of(["length", "refusal"]) }),
  });
  return { prompt, answer };
}

test("generated conversations and answers survive a round trip through each other dialect", async (t) => {
  const mocks = Object.fromEntries(await Promise.all(NAMES.map(async (name) => [name, await strictProvider(t, name)])));
  const pairs = NAMES.flatMap((home) => NAMES.filter((away) => away !== home).map((away) => [home, away]));
  const inner = await serve(t, {
    providers: Object.fromEntries(NAMES.map((name) => [`${name}-mock`, mocks[name].settings])),
    routes: Object.fromEntries(NAMES.map((name) => [name, [`${name}-mock/m`]])),
  });
  const outer = await serve(t, {
    providers: Object.fromEntries(
      NAMES.map((name) => [`${name}-inner`, { base_url: `${inner.url}/v1`, dialect: name }]),
    ),
    routes: Object.fromEntries(pairs.map(([home, away]) => [`${home}-${away}`, [`${away}-inner/${home}`]])),
  });
  const sdk = sdks(outer);
  for (let seed = 1; seed <= 360; seed++) {
    const [home, away] = pairs[seed % pairs.length];
    const { prompt, answer } = generate(random(seed));
    mocks[home].model = () => answer;
    const got = await dialects[home].ask(sdk, requestOf(home, prompt, `${home}-${away}`), seed % 24 < 12);
    assert.deepEqual(withoutUndefined(mocks[home].prompts.pop()), withoutUndefined(prompt), `seed ${seed}`);
    assert.deepEqual(got.answer, answer, `seed ${seed}`);
  }
});
