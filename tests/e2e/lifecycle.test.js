// Reloading, stopping and the log.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { connect } from "../support/client.js";
import { chain, serve, until } from "../support/gateway.js";
import { answers, chunk, DONE, fails, FINISH, provider, streams, wholeStream } from "../support/provider.js";

async function reload(gateway, config) {
  const outcomes = () => gateway.stderr.match(/reloaded/g)?.length ?? 0;
  const before = outcomes();
  writeFileSync(gateway.file, typeof config === "string" ? config : JSON.stringify(config));
  gateway.child.kill("SIGHUP");
  await until(() => outcomes() > before);
}

// A stream that has begun, and ends on `finish()`.
async function openStream(gateway, mock) {
  const stream = {};
  mock.handler = (response) => {
    streams(chunk({ content: "begun" }), "hang")(response);
    stream.finish = () => response.end(FINISH + DONE);
  };
  stream.reply = gateway.chat({ stream: true }, {}, { onData: () => (stream.begun = true) });
  await until(() => stream.begun);
  return stream;
}

test("a reload applies to new requests, and unchanged targets keep their health", async (t) => {
  const [a, b, c] = await Promise.all([fails(402), answers("b"), answers("c")].map((handler) => provider(t, handler)));
  const gateway = await serve(t, chain([a, b]));
  const stream = await openStream(gateway, b);
  await reload(gateway, chain([a, b, c], { routes: { main: ["a/m", "c/m"] } }));
  assert.equal((await gateway.chat()).trail, "a/m=skipped, c/m=ok");
  stream.finish();
  assert.ok((await stream.reply).text.endsWith(DONE));

  await reload(gateway, "routes: {main: [nobody/m]}");
  assert.match(gateway.stderr, /nothing has changed: .*spillway\.yaml:1:17: unknown provider/);
  assert.equal((await gateway.chat()).trail, "a/m=skipped, c/m=ok");

  a.settings.api_key = "a-new-key";
  await reload(gateway, chain([a, c]));
  assert.equal((await gateway.chat()).trail, "a/m=billing, b/m=ok");
});

test("twenty reloads under load lose no request", async (t) => {
  const slowly = (response, request) => setTimeout(answers("hello there"), 10, response, request);
  const mocks = await Promise.all([fails(500), slowly, slowly].map((handler) => provider(t, handler)));
  const gateway = await serve(t, chain(mocks));
  const agent = new http.Agent({ keepAlive: true });
  const targets = new Set();
  let reloads = 0;
  const load = Array.from({ length: 16 }, async () => {
    for (let sent = 0; reloads < 20 && sent < 10_000; sent++) {
      const reply = await gateway.chat({ stream: true }, {}, { agent });
      assert.equal(reply.text, wholeStream("hello there"));
      targets.add(reply.headers["x-spillway-target"]);
    }
  });
  for (; reloads < 20; reloads++) {
    await reload(gateway, chain(mocks, { routes: { main: ["a/m", `${"bc"[reloads % 2]}/m${reloads}`] } }));
    await until(() => targets.has(`${"bc"[reloads % 2]}/m${reloads}`));
  }
  await Promise.all(load);
  agent.destroy();
});

test("SIGTERM stops accepting, and lets a stream finish", async (t) => {
  const a = await provider(t, null);
  const gateway = await serve(t, chain([a]));
  const [stream, idle] = [await openStream(gateway, a), await connect(t, gateway.port)];
  gateway.child.kill("SIGTERM");
  await idle.gone;
  await assert.rejects(gateway.chat(), { code: "ECONNREFUSED" });
  stream.finish();
  assert.ok((await stream.reply).text.endsWith(DONE));
  assert.equal((await gateway.ended).status, 0);
});

test("the deadline, or a second signal, cuts a stream so that the client can tell", async (t) => {
  for (const shutdown of ["200ms", "1h"]) {
    const a = await provider(t, null);
    const gateway = await serve(t, chain([a], { timeouts: { shutdown } }));
    const stream = await openStream(gateway, a);
    gateway.child.kill("SIGTERM");
    await until(() => /stopping/.test(gateway.stderr));
    if (shutdown === "1h") gateway.child.kill("SIGTERM");
    assert.match((await stream.reply).events.at(-1).error.message, /shutting down/);
    assert.equal((await gateway.ended).status, 0);
  }
});

test("the log can be JSON, has levels, and shares each request's id with its reply", async (t) => {
  for (const [level, events] of [
    ["debug", "attempt bench failover attempt refusal"],
    ["info", "bench failover refusal"],
    ["warn", "bench refusal"],
  ]) {
    const mocks = await Promise.all([fails(402, 'a "quote"'), answers("b")].map((handler) => provider(t, handler)));
    const gateway = await serve(t, chain(mocks), { args: ["--log-format", "json", "--log-level", level] });
    const ids = [await gateway.chat(), await gateway.get("/nowhere")].map(
      (reply) => reply.headers["x-spillway-request-id"],
    );
    await until(() => /refusal.*\n/.test(gateway.stderr));
    const lines = gateway.stderr
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    assert.equal(lines.map((line) => line.event).join(" "), events);
    assert.deepEqual([...new Set(lines.map((line) => line.request_id))], ids);
    assert.ok(lines.every((line) => Date.parse(line.time) && line.level && line.message));
  }
});
