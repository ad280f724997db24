import assert from "node:assert/strict";
import { test } from "node:test";
import { chain, serve } from "../support/gateway.js";
import { answers, provider } from "../support/provider.js";

test("bad input gets a JSON error that names the cause, and nothing goes upstream", async (t) => {
  const a = await provider(t, answers("hello"));
  const gateway = await serve(t, chain([a]));
  const post = (body) => gateway.post("/v1/chat/completions", body);
  const nested = (depth) => `{"model":"main","x":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;
  const cases = [
    [post(""), 400, /empty/],
    [post('{"model":"main",}'), 400, /expected a key.* at byte 16/],
    [post('{"model":"main"} x'), 400, /more text/],
    [post("[1]"), 400, /expected an object/],
    [post(Buffer.from('{"model":"main","x":"\xff"}', "latin1")), 400, /UTF-8/],
    [post("{}"), 400, /`model` is missing/],
    [post('{"model":7}'), 400, /must be a string/],
    [post('{"model":"main","m\\u006fdel":"x"}'), 400, /repeated/],
    [post('{"model":"main","stream":"yes"}'), 400, /true or false/],
    [post(nested(257)), 400, /deeper than 256/],
    [post('{"model":"mian"}'), 404, /mian.*main/],
    [gateway.post("/chat/completions", "{}"), 404, /end the base URL in \/v1/],
    [gateway.post("/v1/v1/messages", "{}"), 404, /remove it from the base URL/],
    [gateway.get("/v1/chat/completions"), 405, /takes POST/],
    [gateway.get("/v1/models", { host: "evil.example" }), 403, /Host/],
    [gateway.get("/v1/models", { host: "localhost.evil.example" }), 403, /Host/],
    [gateway.chat({}, { origin: "https://evil.example" }), 403, /Origin/],
    [gateway.chat({}, { origin: "null" }), 403, /Origin/],
    [gateway.chat({}, { "content-encoding": "gzip" }), 415, /compress/],
    [gateway.get("/v1/responses", { upgrade: "websocket", connection: "upgrade" }), 426, /WebSocket/],
  ];
  for (const [pending, status, cause] of cases) {
    const reply = await pending;
    assert.equal(reply.status, status, reply.text);
    assert.match(reply.json.error.message, cause);
  }
  assert.equal(a.count, 0);
  assert.equal((await post(nested(256))).status, 200);
  assert.equal((await gateway.get("/healthz")).json.status, "ok");
});
