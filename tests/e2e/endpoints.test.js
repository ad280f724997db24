// The paths beside chat, and what passes with a request.
import assert from "node:assert/strict";
import { test } from "node:test";
import { dialects, saying, sdks } from "../support/dialects/index.js";
import { chain, serve } from "../support/gateway.js";
import { answers, fails, provider, replies } from "../support/provider.js";

const answersAs = (name) => replies(200, dialects[name].whole(saying({ text: "hello" }), {}, {}));
const BODY = '{"model": "main", "max_tokens": 9, "novel": 1e0, "messages": [{"role": "user", "content": "hi"}]}';

test("the client's own dialect is preferred, and gets its bytes, headers and query", async (t) => {
  const a = await provider(t, fails(500), { dialect: ["chat", "responses", "messages"] });
  const b = await provider(t, answers("hello"));
  const gateway = await serve(t, chain([a, b]));
  const reply = await gateway.post("/v1/messages?beta=true", BODY, {
    "anthropic-version": "2026-10-21",
    "anthropic-beta": "x",
  });
  const seen = ({ requests: [{ url, headers }] }) => [url, headers["anthropic-version"], headers["anthropic-beta"]];
  assert.equal(reply.json.content[0].text, "hello");
  assert.equal(a.requests[0].text, BODY.replace("main", "m"));
  assert.deepEqual(seen(a), ["/v1/messages?beta=true", "2026-10-21", "x"]);
  assert.deepEqual(seen(b), ["/v1/chat/completions", undefined, undefined]);
  a.handler = answersAs("responses");
  await gateway.post("/v1/responses", BODY);
  assert.deepEqual([a.requests[1].url, a.requests[1].text], ["/v1/responses", BODY.replace("main", "m")]);
});

test("an exhausted chain is an error of the client's own SDK", async (t) => {
  const { anthropic, openai } = sdks(await serve(t, chain([await provider(t, fails(402))])));
  await assert.rejects(
    anthropic.messages.create(JSON.parse(BODY)),
    ({ status, error }) => status === 503 && error.type === "error",
  );
  await assert.rejects(openai.responses.create({ model: "main", input: "hi" }), {
    status: 503,
    code: "chain_exhausted",
  });
});

test("Azure gets api-key and api-version", async (t) => {
  const a = await provider(t, answers("hello"), { api_key: "azure-key", api_version: "2024-10-21" });
  a.settings.base_url = a.url.replace("/v1", "/openai/deployments/d");
  await (await serve(t, chain([a]))).chat();
  const [{ url, headers }] = a.requests;
  assert.deepEqual(
    [url, headers["api-key"], headers.authorization],
    ["/openai/deployments/d/chat/completions?api-version=2024-10-21", "azure-key", undefined],
  );
});

test("count_tokens goes to a target that has it, and otherwise gets a 404 that benches nothing", async (t) => {
  const a = await provider(t, answers("hello"));
  const b = await provider(t, fails(404), { dialect: "messages" });
  const c = await provider(t, replies(200, { input_tokens: 42 }), { dialect: "messages" });
  const gateway = await serve(t, chain([a, b, c], { routes: { main: ["a/m", "b/m", "c/m"], none: ["b/m2", "a/m"] } }));
  const { anthropic } = sdks(gateway);
  assert.equal((await anthropic.messages.countTokens(JSON.parse(BODY))).input_tokens, 42);
  await assert.rejects(anthropic.messages.countTokens({ ...JSON.parse(BODY), model: "none" }), { status: 404 });
  b.handler = answersAs("messages");
  assert.equal((await gateway.post("/v1/messages", BODY.replace("main", "none"))).trail, "b/m2=ok");
  assert.equal(a.count, 0);
});

test("embeddings fail over only to the same model, unless the route mixes them", async (t) => {
  const vectors = replies(200, { object: "list", data: [{ embedding: [0.5] }] });
  const mocks = await Promise.all([fails(500), vectors, vectors].map((handler) => provider(t, handler)));
  const targets = ["a/small", "b/large", "c/small"];
  const gateway = await serve(t, chain(mocks, { routes: { same: targets, mixed: { targets, mix_embeddings: true } } }));
  const trail = async (model) => (await gateway.post("/v1/embeddings", { model, input: "hi" })).trail;
  assert.equal(await trail("same"), "a/small=server_error, b/large=skipped, c/small=ok");
  assert.equal(await trail("mixed"), "a/small=server_error, b/large=ok");
});

test("/v1/models serves both SDKs, with a context size where one is declared", async (t) => {
  const routes = { "org/big": [{ provider: "a", model: "m", context_window: 200_000 }], plain: ["a/m"] };
  const { anthropic, openai } = sdks(await serve(t, chain([await provider(t, fails(500))], { routes })));
  assert.deepEqual(
    (await openai.models.list()).data.map((model) => [model.id, model.context_length]),
    [
      ["org/big", 200_000],
      ["plain", undefined],
    ],
  );
  const names = [];
  for await (const model of anthropic.models.list()) names.push(model.display_name);
  assert.deepEqual(names, ["org/big", "plain"]);
  assert.equal((await anthropic.models.retrieve("org/big")).max_input_tokens, 200_000);
});
