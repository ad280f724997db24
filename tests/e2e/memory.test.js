// The ceiling at the default limits. These run the release build, since ASan's own memory would drown it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connect, head, posted } from "../support/client.js";
import { chain, serve, sleep, until } from "../support/gateway.js";
import { answers, beginStream, chunk, completion, provider, replies } from "../support/provider.js";

const CEILING_MIB = 88;
const ENDLESS_BYTES = 400e6;
const bodyOf = (bytes) => Buffer.from(JSON.stringify({ model: "main", text: "x".repeat(bytes) }));

// Writes until the gateway hangs up, and counts what it took.
function floods(opening, piece) {
  const bytes = Buffer.from(piece);
  const handler = (response) => {
    beginStream(response).write(opening);
    let sent = 0;
    const pump = () => {
      do {
        sent += bytes.length;
        handler.sent += bytes.length;
      } while (sent < ENDLESS_BYTES && response.write(bytes));
    };
    response.on("drain", pump);
    pump();
  };
  return Object.assign(handler, { sent: 0 });
}

async function setUp(t, handlers, rest) {
  const mocks = await Promise.all(handlers.map((handler) => provider(t, handler, { keep: false })));
  return serve(t, chain(mocks, rest), { release: true });
}

function assertUnderCeiling(gateway, what) {
  console.log(`       ${what}: ${gateway.peakMiB().toFixed(1)} MiB at the peak`);
  assert.ok(gateway.peakMiB() < CEILING_MIB);
}

for (const [framing, headers] of [
  ["sized", {}],
  ["chunked", { "transfer-encoding": "chunked" }],
]) {
  test(`100 ${framing} bodies of 3 MB at once are all served`, async (t) => {
    const gateway = await setUp(t, [(response) => setTimeout(replies(200, completion("hi")), 100, response)]);
    const body = bodyOf(3e6);
    const all = await Promise.all(
      Array.from({ length: 100 }, () => gateway.post("/v1/chat/completions", body, headers)),
    );
    assert.deepEqual(new Set(all.map((reply) => reply.status)), new Set([200]));
    assertUnderCeiling(gateway, `100 ${framing} bodies`);
    await until(() => gateway.residentMiB() < 20);
  });
}

test("a crowd's memory returns once its connections have closed", async (t) => {
  const CROWD = 2000;
  const held = [];
  const gateway = await setUp(t, [(response) => held.push(response)], { limits: { connections: CROWD + 10 } });
  const [before, asked] = [gateway.residentMiB(), []];
  while (asked.length < CROWD) {
    asked.push(...Array.from({ length: 50 }, () => gateway.chat()));
    await until(() => held.length === asked.length);
  }
  held.forEach(replies(200, completion("hi")));
  for (const reply of await Promise.all(asked)) assert.equal(reply.status, 200);
  await until(() => gateway.residentMiB() < before + 8, "memory returns");
});

test("bodies that all stop half way do not deadlock", async (t) => {
  const gateway = await setUp(t, [answers("hi")]);
  const body = bodyOf(3e6);
  const sockets = await Promise.all(Array.from({ length: 100 }, () => connect(t, gateway.port)));
  for (const socket of sockets)
    socket.write(head(`Content-Length: ${body.length}`), () => socket.write(body.subarray(0, 15e5)));
  await until(() => gateway.residentMiB() > 40);
  await sleep(300);
  for (const socket of sockets) socket.write(body.subarray(15e5));
  await until(() => sockets.every((socket) => socket.text));
  assert.deepEqual(new Set(sockets.map((socket) => socket.text.slice(9, 12))), new Set(["200"]));
  assertUnderCeiling(gateway, "half-read bodies");
});

test("an endless reply, line or run of comments ends in a failover or an error", async (t) => {
  const filler = "x".repeat(65_536);
  for (const [what, opening, piece, stream] of [
    ["endless reply", '{"a":"', filler, false],
    ["endless line", "data: ", filler, true],
    ["endless comments", "", `: ${filler}\n\n`, true],
  ]) {
    const gateway = await setUp(t, [floods(opening, piece), answers("hi")]);
    assert.equal((await gateway.chat({ stream })).trail, "a/m=bad_response, b/m=ok");
    const crowded = await setUp(t, [floods(opening, piece), answers("hi")], { guard: { throttle: 0, max_wait: "1s" } });
    for (const reply of await Promise.all(Array.from({ length: 8 }, () => crowded.chat({ stream }))))
      assert.match(reply.text, /"hi"|memory limit/);
    assertUnderCeiling(crowded, `8 of ${what}`);
  }
});

test("clients that never read slow their own upstream, and no one else", async (t) => {
  const flood = floods("", chunk({ content: "x".repeat(1000) }).repeat(50));
  const gateway = await setUp(t, [
    (response, request) => (request.json.stream ? flood : answers("hi"))(response, request),
  ]);
  for (let i = 0; i < 20; i++)
    (await connect(t, gateway.port, { read: false })).write(posted('{"model":"main","stream":true}'));
  await until(async () => {
    const before = flood.sent;
    await sleep(300);
    return before && flood.sent === before;
  });
  assert.ok(flood.sent < ENDLESS_BYTES);
  assert.equal((await gateway.chat()).status, 200);
  assertUnderCeiling(gateway, "20 clients that never read");
});

test("at the ceiling a body waits, then gets 503 with Retry-After", async (t) => {
  const held = [];
  const a = await provider(t, (response) => held.push(response));
  const gateway = await serve(t, chain([a], { limits: { memory: "1MiB" }, guard: { max_wait: "300ms" } }));
  const first = gateway.post("/v1/chat/completions", bodyOf(6e5));
  await until(() => held.length);
  const second = await gateway.post("/v1/chat/completions", bodyOf(6e5));
  assert.deepEqual([second.status, second.json.error.code, second.headers["retry-after"]], [503, "memory_limit", "2"]);
  replies(200, completion("hi"))(held[0]);
  assert.equal((await first).status, 200);
});

test("translations count against the ceiling, and 100 of 3 MB are all served", async (t) => {
  const gateway = await setUp(t, [(response) => setTimeout(replies(200, completion("hi")), 50, response)]);
  const body = Buffer.from(JSON.stringify({ model: "main", input: "x".repeat(3e6) }));
  const all = await Promise.all(Array.from({ length: 100 }, () => gateway.post("/v1/responses", body)));
  assert.deepEqual(new Set(all.map((reply) => reply.status)), new Set([200]));
  const crumbs = { model: "main", messages: Array(800_000).fill({ role: "user", content: "a" }) };
  assert.match((await gateway.post("/v1/messages", crumbs)).json.error.message, /limits\.memory/);
  assertUnderCeiling(gateway, "100 translated bodies");
});

test("what a burst of small bodies has freed is not kept beside the large ones that follow", async (t) => {
  const gateway = await setUp(t, [(response) => setTimeout(replies(200, completion("hi")), 200, response)]);
  for (const [count, bytes] of [
    [150, 3e5],
    [20, 8e6],
    [150, 3e5],
    [40, 3e6],
  ]) {
    const body = bodyOf(bytes);
    const all = await Promise.all(Array.from({ length: count }, () => gateway.post("/v1/chat/completions", body)));
    assert.deepEqual(new Set(all.map((reply) => reply.status)), new Set([200]));
  }
  assertUnderCeiling(gateway, "bursts of mixed sizes");
});
