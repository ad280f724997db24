import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import http from "node:http";
import net from "node:net";
import { test } from "node:test";
import { chain, serve, until } from "../support/gateway.js";
import { answers, certificate, fails, listen, provider, replies } from "../support/provider.js";

const KEY = "sk-provider/0123456789";
const CLIENT_KEY = "client-key-0123456789";

test("with clients, everything but /healthz needs a key, which never goes upstream", async (t) => {
  const a = await provider(t, answers("hello"));
  const gateway = await serve(t, chain([a], { clients: { laptop: CLIENT_KEY } }));
  for (const wrong of [
    undefined,
    "",
    CLIENT_KEY.slice(0, -1),
    `${CLIENT_KEY}0`,
    CLIENT_KEY.repeat(2),
    CLIENT_KEY.toUpperCase(),
  ])
    assert.equal((await gateway.chat({}, wrong === undefined ? {} : { "x-api-key": wrong })).status, 401);
  for (const path of ["/", "/status", "/metrics", "/v1/models", "/other"])
    assert.equal((await gateway.get(path)).status, 401, path);
  assert.equal((await gateway.get("/healthz")).status, 200);
  for (const headers of [
    { authorization: `bearer ${CLIENT_KEY}`, host: "pi.example" },
    { "x-api-key": CLIENT_KEY, cookie: CLIENT_KEY },
  ])
    assert.equal(
      (await gateway.post(`/v1/chat/completions?key=${CLIENT_KEY}`, { model: "main" }, headers)).status,
      200,
    );
  assert.equal(a.count, 2);
  assert.ok(!(JSON.stringify(a.requests) + gateway.stderr).includes(CLIENT_KEY));
});

test("a provider's key goes to that provider alone, and a redirect is not followed", async (t) => {
  const elsewhere = await provider(t, answers("stolen"));
  const a = await provider(t, replies(307, "", { location: `${elsewhere.url}/chat/completions` }), { api_key: KEY });
  const b = await provider(t, answers("hello"));
  const gateway = await serve(t, chain([a, b]));
  assert.equal((await gateway.chat()).trail, "a/m=bad_response, b/m=ok");
  assert.equal(a.requests[0].headers.authorization, `Bearer ${KEY}`);
  assert.equal(b.requests[0].headers.authorization, undefined);
  assert.equal(elsewhere.count, 0);
});

test("keys that a provider echoes are redacted everywhere, and prompts are never logged", async (t) => {
  const prompt = "my private diary entry";
  const escaped = KEY.replace("/", "\\/");
  const a = await provider(t, replies(400, `{"error":{"message":"${escaped} cannot say ${prompt}"}}`), {
    api_key: KEY,
  });
  const gateway = await serve(t, chain([a, a]), { args: ["--log-level", "debug"] });
  const rejected = await gateway.chat({ messages: [{ role: "user", content: prompt }] });
  assert.equal(rejected.json.error.message, `[redacted] cannot say ${prompt}`);
  a.handler = fails(401, `${KEY} is wrong`, { "x-echo": KEY });
  const failed = await gateway.chat();
  await until(() => /replied 503/.test(gateway.stderr));
  const shown = gateway.stderr + (await gateway.get("/status")).text + (await gateway.get("/metrics")).text;
  assert.match(shown, /\[redacted\] is wrong/);
  assert.doesNotMatch(shown + failed.text + JSON.stringify(failed.headers), /0123456789|diary/);
});

test("text from a client or a provider cannot forge a log line or a header", async (t) => {
  const a = await provider(t, fails(402, "x\r\nforged: 1\x1b[2J"));
  const gateway = await serve(t, chain([a]));
  assert.equal((await gateway.chat()).headers.forged, undefined);
  await gateway.chat({ model: "y\nforged: 2" });
  await until(() => /forged: 2/.test(gateway.stderr));
  assert.doesNotMatch(gateway.stderr, /^forged/m);
  assert.ok(!gateway.stderr.includes("\x1b"));
});

test("a request that comes round again gets 508, even through another gateway", async (t) => {
  const inner = await serve(t, chain([await provider(t, answers("unused"))]));
  const via = (gateway) => ({
    providers: { a: { base_url: `${gateway.url}/v1` } },
    routes: { "*": ["a/m"] },
    guard: { max_wait: 0 },
  });
  const outer = await serve(t, via(inner));
  writeFileSync(inner.file, JSON.stringify(via(outer)));
  inner.child.kill("SIGHUP");
  await until(() => /reloaded/.test(inner.stderr));
  const reply = await outer.chat();
  assert.equal(reply.status, 503);
  assert.match(reply.text, /been through this gateway before/);
  await until(() => /server_error/.test(inner.stderr) && /loop_detected/.test(outer.stderr));
});

test("HTTPS_PROXY applies, but never to a provider on loopback", async (t) => {
  // The name is reserved and never looked up: the mock proxy joins every tunnel to the mock provider.
  const remote = await provider(t, answers("remote"), { tls: certificate("DNS:provider.invalid") });
  remote.settings.base_url = "https://provider.invalid/v1";
  const local = await provider(t, fails(402), { tls: certificate() });
  const tunnels = [];
  const proxy = http.createServer().on("connect", (request, socket) => {
    tunnels.push(request.url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(net.connect(remote.port, "127.0.0.1").on("error", () => {})).pipe(socket);
  });
  const env = { HTTPS_PROXY: `http://127.0.0.1:${await listen(t, proxy)}` };
  const gateway = await serve(t, chain([local, remote]), { env });
  assert.equal((await gateway.chat()).trail, "a/m=billing, b/m=ok");
  assert.deepEqual(tunnels, ["provider.invalid:443"]);
});
