import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { test } from "node:test";
import { connect, head, posted } from "../support/client.js";
import { chain, serve, sleep, until } from "../support/gateway.js";
import { answers, completion, provider, replies } from "../support/provider.js";

const BODY = '{"model":"main","note":"é"}';
const SENT = '{"model":"m","note":"é"}';
const echoes = (response, request) => replies(200, completion(request.json.note))(response);
const answered = (socket) => until(() => /total_tokens/.test(socket.text));

async function setUp(t, rest, options) {
  const a = await provider(t, echoes);
  return [await serve(t, chain([a], rest), options), a];
}

test("a chunked body is read, even a byte at a time and with extensions and trailers", async (t) => {
  const [gateway, a] = await setUp(t);
  const socket = await connect(t, gateway.port);
  const chunks = `a;x=1\r\n${BODY.slice(0, 10)}\r\n12\r\n${BODY.slice(10)}\r\n0\r\nx-sum: 1\r\n\r\n`;
  for (const byte of Buffer.from(head("Transfer-Encoding: Chunked") + chunks)) {
    socket.write(Buffer.of(byte));
    await sleep(1);
  }
  await answered(socket);
  assert.equal(a.requests[0].text, SENT);
});

test("Expect: 100-continue gets its go-ahead, or the refusal before any body is sent", async (t) => {
  const [gateway] = await setUp(t);
  const [small, large] = [await connect(t, gateway.port), await connect(t, gateway.port)];
  small.write(head("Expect: 100-continue", "Content-Length: 28"));
  await until(() => small.text === "HTTP/1.1 100 Continue\r\n\r\n");
  small.write(BODY);
  await answered(small);
  large.write(head("Expect: 100-continue", "Content-Length: 99999999"));
  await large.gone;
  assert.match(large.text, /^HTTP\/1.1 413 .*limits\.body/s);
});

test("pipelined requests are answered in order", async (t) => {
  const [gateway] = await setUp(t);
  const socket = await connect(t, gateway.port);
  const notes = Array.from({ length: 100 }, (_, i) => `n${i}`);
  const bodies = notes.map((note) => posted(JSON.stringify({ model: "main", note })));
  socket.write(`${posted("{")}${bodies.join("")}GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n`);
  await socket.gone;
  assert.deepEqual(socket.text.match(/(?<="content":")n\d+/g), notes);
  assert.match(socket.text, /^HTTP\/1.1 400 .*"status":"ok"}$/s);
});

test("HTTP/1.0 gets a stream without chunks, and Upgrade: h2c is served as HTTP/1.1", async (t) => {
  const [gateway, a] = await setUp(t);
  const [java, old] = [await connect(t, gateway.port), await connect(t, gateway.port)];
  java.write(posted(BODY, "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAEAAEAA").repeat(2));
  await until(() => java.text.match(/HTTP\/1.1 200/g)?.length === 2);
  assert.equal(a.requests[1].text, SENT);
  a.handler = answers("hello");
  old.write(posted('{"model":"main","stream":true}').replace("HTTP/1.1\r\nHost: localhost", "HTTP/1.0"));
  await old.gone;
  assert.match(old.text, /\r\n\r\ndata: \{.*data: \[DONE\]\n\n$/s);
});

const hasIPv6 = Object.values(networkInterfaces()).some((all) => all.some(({ address }) => address === "::1"));

test("it listens on IPv6", { skip: !hasIPv6 && "this host has no IPv6 loopback" }, async (t) => {
  const [gateway] = await setUp(t, {}, { listen: "[::1]:0" });
  assert.match(gateway.url, /\[::1\]/);
  assert.equal((await gateway.chat()).status, 200);
});

test("ambiguous framing is refused, and the connection is closed", async (t) => {
  const [gateway, a] = await setUp(t, { limits: { body: "1KiB" } });
  for (const [text, status] of [
    [posted(BODY, "Transfer-Encoding: chunked"), 400],
    [head("Transfer-Encoding: chunked", "Content-Length: 5") + "0\r\n\r\n", 400],
    [posted(BODY, "Content-Length: 3"), 400],
    [head("Content-Length : 28") + BODY, 400],
    [head("Content-Length: +28") + BODY, 400],
    [head("Transfer-Encoding: gzip, chunked") + "0\r\n\r\n", 400],
    [head("Transfer-Encoding: chunked") + "zz\r\n", 400],
    [posted(BODY, "Host: localhost"), 400],
    [head("Transfer-Encoding: chunked") + `401\r\n${" ".repeat(1025)}\r\n0\r\n\r\n`, 413],
    [posted(BODY, `X-Long: ${"x".repeat(20_000)}`), 431],
  ]) {
    const socket = await connect(t, gateway.port);
    socket.write(text + posted(BODY));
    await socket.gone;
    assert.deepEqual(socket.text.match(/HTTP\/1.1 \d{3} /g), [`HTTP/1.1 ${status} `], text.slice(0, 200));
  }
  assert.equal(a.count, 0);
});

test("idle, stalled and trickling clients time out", async (t) => {
  const [gateway] = await setUp(t, { timeouts: { client: "300ms" } });
  const [idle, stalled, trickling] = await Promise.all([0, 1, 2].map(() => connect(t, gateway.port)));
  stalled.write("POST /v1/chat");
  trickling.write(head("Content-Length: 100000"));
  const drip = setInterval(() => trickling.write(" "), 20);
  t.after(() => clearInterval(drip));
  await until(() => [stalled, trickling].every((socket) => socket.text.startsWith("HTTP/1.1 408")));
  await idle.gone;
  assert.equal(idle.text, "");
});

test("slow clients that hold every connection cannot starve another", async (t) => {
  const [gateway] = await setUp(t, { limits: { connections: 8 }, timeouts: { client: "1h" } });
  for (let i = 0; i < 12; i++) (await connect(t, gateway.port)).write(i % 2 ? "POST /" : head("Content-Length: 99"));
  assert.equal((await gateway.chat()).status, 200);
});

test("it raises its own limit on descriptors", async (t) => {
  const [gateway] = await setUp(t, {}, { limits: "-S -n 64" });
  const [, soft, hard] = readFileSync(`/proc/${gateway.child.pid}/limits`, "utf8").match(/open files +(\d+) +(\d+)/);
  assert.equal(soft, hard);
});

test("running out of descriptors neither spins nor blames a provider", async (t) => {
  const [gateway] = await setUp(t, {}, { release: true, limits: "-n 32" });
  const first = await connect(t, gateway.port);
  const others = await Promise.all(Array.from({ length: 40 }, () => connect(t, gateway.port)));
  await until(() => gateway.descriptors() >= 31);
  for (let i = 1; i <= 4; i++) {
    first.write(posted(BODY));
    await until(() => first.text.match(/HTTP\/1.1 503/g)?.length === i);
  }
  assert.match(first.text, /out of file descriptors/);
  await until(() => /State:\s+S/.test(readFileSync(`/proc/${gateway.child.pid}/status`, "utf8")), "it sleeps");
  others.forEach((socket) => socket.destroy());
  await until(() => gateway.descriptors() < 20);
  assert.equal((await gateway.chat()).trail, "a/m=ok");
  assert.doesNotMatch(gateway.stderr, /bench/);
});
