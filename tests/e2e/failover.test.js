import assert from "node:assert/strict";
import { test } from "node:test";
import { chain, serve, sleep, until } from "../support/gateway.js";
import { answers, completion, fails, hangs, provider, rawProvider, replies } from "../support/provider.js";

async function setUp(t, handlers, rest) {
  const mocks = await Promise.all(handlers.map((handler) => provider(t, handler)));
  return [await serve(t, chain(mocks, rest)), ...mocks];
}

// Under this throttle, a request that waited at all would outlast the test.
const NEVER_WAITS = { guard: { throttle: "1h", window: "2h" } };

test("the body and the reply pass byte for byte, but for the model", async (t) => {
  const answer = ` ${JSON.stringify(completion("é"), null, 3)}\n`;
  const [gateway, a] = await setUp(t, [replies(200, answer, { "x-request-id": "r1", "set-cookie": "s=1" })]);
  const body = (model) =>
    `{ "n" : 12345678901234567890123, "mod\\u0065l":\t${model} ,"x":"\\ud83d 語","o":{"model":"main"}}\n`;
  const reply = await gateway.post("/v1/chat/completions", body('"main"'));
  assert.equal(a.requests[0].text, body('"m"'));
  assert.equal(reply.text, answer);
  assert.equal(reply.headers["x-spillway-target"], "a/m");
  assert.equal(reply.headers["x-request-id"], "r1");
  assert.equal(reply.headers["set-cookie"], undefined);
});

test("a dead primary is tried once and delays nobody", async (t) => {
  const [gateway, a] = await setUp(t, [fails(402), answers("hello")], NEVER_WAITS);
  assert.equal((await gateway.chat()).trail, "a/m=billing, b/m=ok");
  for (let i = 0; i < 20; i++) assert.equal((await gateway.chat()).trail, "a/m=skipped, b/m=ok");
  assert.equal(a.count, 1);
  assert.match(gateway.stderr, /a\/m benched for 5 min: billing \(402: it failed\)/);
});

test("200 requests that fail over at once all succeed, and make one bench", async (t) => {
  const held = [];
  const failAll = (response) => held.push(response) === 200 && held.forEach(fails(429));
  const [gateway, , b] = await setUp(t, [failAll, answers("hello")], NEVER_WAITS);
  const all = await Promise.all(Array.from({ length: 200 }, () => gateway.chat()));
  assert.deepEqual(
    new Set(all.map((reply) => `${reply.status} ${reply.trail}`)),
    new Set(["200 a/m=rate_limit, b/m=ok"]),
  );
  assert.equal(b.count, 200);
  assert.equal(gateway.stderr.match(/benched/g).length, 1);
});

test("an exhausted chain names every cause and never passes on a 401 or 402", async (t) => {
  const [gateway] = await setUp(t, [fails(401, "bad key"), fails(402, "no credit")]);
  const { status, headers, json } = await gateway.chat();
  assert.deepEqual([status, headers["retry-after"], headers["x-should-retry"]], [503, "60", "false"]);
  assert.deepEqual([json.error.type, json.error.code], ["spillway_error", "chain_exhausted"]);
  assert.match(json.error.message, /a\/m: auth \(bad key\); b\/m: billing \(no credit\)/);
  assert.deepEqual(json.error.targets[1], {
    target: "b/m",
    reason: "billing",
    status: 402,
    message: "no credit",
    retry_in_s: 300,
  });
});

test("a chain that is only rate-limited gives 429 with the shortest wait", async (t) => {
  const [gateway] = await setUp(t, [
    fails(429, "slow", { "retry-after": "50" }),
    fails(429, "slow", { "retry-after": "30" }),
  ]);
  const reply = await gateway.chat();
  assert.deepEqual([reply.status, reply.headers["retry-after"]], [429, "30"]);
});

test("a request that every target rejects gets the provider's own reply, again without being sent", async (t) => {
  const body = '{"error": {"message": "messages[0] is wrong", "own": true}}';
  const [gateway, a, b] = await setUp(t, [replies(422, body), fails(400)]);
  for (const reply of [await gateway.chat(), await gateway.chat()])
    assert.deepEqual([reply.status, reply.text], [422, body]);
  assert.deepEqual([a.count, b.count], [1, 1]);
});

test("a 200 that is no answer fails over", async (t) => {
  const [gateway, a] = await setUp(t, [hangs, answers("hello")], { bench: { bad_response: { after: 99 } } });
  for (const body of ["", "{}", '{"choices":[]}', '{"choices":[{"mess', "<html>Log in</html>", '{"content":[]}']) {
    a.handler = replies(200, body);
    assert.equal((await gateway.chat()).trail, "a/m=bad_response, b/m=ok", body);
  }
  a.handler = replies(200, { error: { code: 402, message: "no" } });
  assert.equal((await gateway.chat()).trail, "a/m=billing, b/m=ok");
});

test("a reset, a reply that is not HTTP and a silent provider each fail over", async (t) => {
  const mocks = [
    await rawProvider(t, (socket) => socket.resetAndDestroy()),
    await rawProvider(t, (socket) => socket.end("SSH-2.0-mock\r\n")),
    await provider(t, hangs, { timeouts: { total: "200ms" } }),
    await rawProvider(t, hangs),
    await provider(t, answers("hello")),
  ];
  mocks[3].settings = { base_url: `https://127.0.0.1:${mocks[3].port}`, timeouts: { connect: "200ms" } };
  const gateway = await serve(t, chain(mocks));
  assert.equal((await gateway.chat()).trail, "a/m=network, b/m=bad_response, c/m=timeout, d/m=timeout, e/m=ok");
});

test("a provider that recovers is used again", async (t) => {
  const [gateway, a] = await setUp(t, [fails(429), answers("b")], { bench: { rate_limit: { first: "200ms" } } });
  await gateway.chat();
  a.handler = answers("a");
  await until(async () => (await gateway.chat()).trail === "a/m=ok");
  await until(() => /a\/m works again/.test(gateway.stderr));
});

test("a client that hangs up cancels its attempt, and no target is blamed", async (t) => {
  const [gateway, a, b] = await setUp(t, [hangs, answers("b")]);
  for (let i = 0; i < 5; i++) {
    const hangUp = new AbortController();
    const reply = gateway.chat({}, {}, { signal: hangUp.signal });
    await until(() => a.requests[i]);
    hangUp.abort();
    await assert.rejects(reply);
    await a.requests[i].closed;
  }
  a.handler = answers("a");
  assert.equal((await gateway.chat()).trail, "a/m=ok");
  assert.equal(b.count, 0);
});

test("a client that hangs up during a wait cancels the fallback", async (t) => {
  const [gateway, , , c] = await setUp(t, [fails(402), fails(402), answers("c")], { guard: { throttle: "1s" } });
  const hangUp = new AbortController();
  const reply = gateway.chat({}, {}, { signal: hangUp.signal });
  await until(() => /waiting/.test(gateway.stderr));
  hangUp.abort();
  await assert.rejects(reply);
  await sleep(1200);
  assert.equal(c.count, 0);
});

test("set and drop are spliced in for their target alone", async (t) => {
  const routes = {
    main: [
      { provider: "a", model: "x/y:z", set: { temperature: 1, extra: { on: [true, "1"] } }, drop: ["store"] },
      "b/m",
    ],
  };
  const [gateway, a, b] = await setUp(t, [fails(500), answers("b")], { routes });
  await gateway.post("/v1/chat/completions", '{"store":true, "model":"main", "temperature":0.2, "n":1e0}');
  assert.equal(a.requests[0].text, '{"model":"x/y:z", "n":1e0,"temperature":1,"extra":{"on":[true,"1"]}}');
  assert.equal(b.requests[0].text, '{"store":true, "model":"m", "temperature":0.2, "n":1e0}');
});

test("a pool's keys are used in order", async (t) => {
  const handler = (response, request) =>
    (request.headers.authorization === "Bearer key-three" ? answers("a") : fails(429))(response, request);
  const a = await provider(t, handler, { api_key: ["key-one", "key-two", "key-three"] });
  const gateway = await serve(t, chain([a], NEVER_WAITS));
  assert.equal((await gateway.chat()).trail, "a/m=rate_limit, a/m=rate_limit, a/m=ok");
  assert.equal((await gateway.chat()).trail, "a/m=ok");
});
