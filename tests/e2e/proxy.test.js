import assert from "node:assert/strict";
import { once } from "node:events";
import https from "node:https";
import { test } from "node:test";
import { freePort } from "../support/client.js";
import { chain, serve } from "../support/gateway.js";
import { nginxOf } from "../support/nginx.js";
import { certificate, chunk, provider, streams } from "../support/provider.js";

test("behind the manual's TLS proxy, a large request passes and its stream is not buffered", async (t) => {
  const mock = await provider(t, streams(chunk({ content: "first" }), "hang"));
  const gateway = await serve(t, chain([mock], { clients: { a: "client-key" } }));
  const [tls, port] = [certificate(), await freePort()];
  await nginxOf(t, "security.md", port, [
    ["443", `127.0.0.1:${port}`],
    [/\S+fullchain.pem/, tls.file],
    [/\S+privkey.pem/, tls.keyFile],
    ["4141", gateway.port],
  ]);
  const request = https.request(`https://127.0.0.1:${port}/v1/chat/completions`, {
    method: "POST",
    ca: tls.cert,
    headers: { "x-api-key": "client-key" },
  });
  request.end(JSON.stringify({ model: "main", stream: true, text: "x".repeat(3e6) }));
  const [response] = await once(request, "response");
  assert.match(String(await once(response, "data")), /first/);
  request.destroy();
  await mock.requests[0].closed;
});
