import assert from "node:assert/strict";
import { Agent } from "node:http";
import { test } from "node:test";
import OpenAI from "openai";
import { chain, serve, until } from "../support/gateway.js";
import { answers, certificate, chunk, fails, OPENING, provider, streams } from "../support/provider.js";

const tls = certificate();
const ASK = { model: "main", messages: [{ role: "user", content: "hi" }] };
const sdk = (gateway) => new OpenAI({ baseURL: `${gateway.url}/v1`, apiKey: "unused" });

async function textOf(stream) {
  let text = "";
  for await (const part of await stream) text += part.choices[0].delta.content ?? "";
  return text;
}

test("the openai SDK gets whole and streamed answers through a failover, over TLS", async (t) => {
  const mocks = [await provider(t, fails(500), { tls }), await provider(t, answers("héllo there"), { tls })];
  const client = sdk(await serve(t, chain(mocks)));
  assert.equal((await client.chat.completions.create(ASK)).choices[0].message.content, "héllo there");
  assert.equal(await textOf(client.chat.completions.create({ ...ASK, stream: true })), "héllo there");
  assert.deepEqual(
    mocks.map((mock) => mock.count),
    [2, 2],
  );
  assert.deepEqual(
    (await client.models.list()).data.map((model) => model.id),
    ["main"],
  );
});

test("the openai SDK raises on a stream that is cut or ends early", async (t) => {
  const a = await provider(t, null, { tls });
  const client = sdk(await serve(t, chain([a])));
  for (const then of ["cut", "end"]) {
    a.handler = streams(OPENING + chunk({ content: "half" }), then);
    await assert.rejects(textOf(client.chat.completions.create({ ...ASK, stream: true })), { code: "stream_broken" });
  }
});

test("the openai SDK piles no retries on an exhausted chain", async (t) => {
  const a = await provider(t, fails(402));
  await assert.rejects(sdk(await serve(t, chain([a]))).chat.completions.create(ASK), {
    status: 503,
    code: "chain_exhausted",
  });
  assert.equal(a.count, 1);
});

test("a certificate that is untrusted or for another name gets no request", async (t) => {
  const untrusted = await provider(t, answers("no"), { tls, ca_file: undefined });
  const misnamed = await provider(t, answers("no"), { tls: certificate("DNS:other.example") });
  const { json } = await (await serve(t, chain([untrusted, misnamed]))).chat();
  for (const target of json.error.targets) assert.match(`${target.reason} ${target.message}`, /^network .*certificate/);
  assert.equal(untrusted.count + misnamed.count, 0);
});

test("connections are kept on both sides, and one that has died is replaced unseen", async (t) => {
  const a = await provider(t, answers("hello"), { tls });
  const gateway = await serve(t, chain([a]));
  const agent = new Agent({ keepAlive: true });
  t.after(() => agent.destroy());
  const sockets = new Set();
  for (let i = 0; i < 10; i++)
    await gateway.chat({ stream: i === 9 }, {}, { agent, onData: (_, request) => sockets.add(request.socket) });
  assert.deepEqual([a.connections, sockets.size], [1, 1]);

  await gateway.chat();
  a.handler = (response) => {
    a.handler = answers("again");
    response.destroy();
  };
  assert.equal((await gateway.chat({ pad: "x".repeat(300_000) })).trail, "a/m=ok");
  assert.equal(a.requests.at(-1).text, a.requests.at(-2).text);
});

test("one provider's ca_file is never trusted for another, though they share a server", async (t) => {
  const mock = await provider(t, answers("hello"), { tls: certificate() });
  const providers = {
    own: mock.settings,
    system: { base_url: mock.url },
    other: { base_url: mock.url, ca_file: certificate().file },
  };
  const routes = Object.fromEntries(Object.keys(providers).map((name) => [name, [`${name}/m`]]));
  const gateway = await serve(t, { providers, routes, guard: { max_wait: 0 } });
  for (const model of ["system", "other"]) {
    assert.equal((await gateway.chat({ model: "own" })).trail, "own/m=ok");
    assert.equal((await gateway.chat({ model })).trail, `${model}/m=network`);
  }
  assert.equal(mock.count, 2);
});

test("small and large bodies take turns on one connection, and arrive whole", async (t) => {
  const mock = await provider(t, answers("hello"), { tls: certificate() });
  const gateway = await serve(t, chain([mock]));
  for (const length of [10, 9000, 8000, 400_000, 10]) {
    assert.equal((await gateway.chat({ text: "x".repeat(length) })).status, 200);
    assert.equal(mock.requests.at(-1).json.text.length, length);
  }
  assert.equal(mock.connections, 1);
});

test("a crowd's connections are reused while it lasts, and closed once it has gone", async (t) => {
  const CROWD = 150;
  const held = [];
  const mock = await provider(t, (...exchange) => {
    if (held.push(exchange) === CROWD) for (const each of held.splice(0)) answers("hello")(...each);
  });
  const gateway = await serve(t, chain([mock]));
  const descriptors = gateway.descriptors();
  for (let wave = 0; wave < 3; wave++)
    for (const reply of await Promise.all(Array.from({ length: CROWD }, () => gateway.chat())))
      assert.equal(reply.status, 200);
  assert.equal(mock.connections, CROWD);
  await until(() => gateway.descriptors() === descriptors, "the connections close");
  mock.handler = answers("hello");
  assert.equal((await gateway.chat()).trail, "a/m=ok");
});
