// Mock providers on loopback.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { join } from "node:path";
import { scratch } from "./paths.js";

export function certificate(names = "IP:127.0.0.1,DNS:localhost") {
  const folder = scratch();
  const [keyFile, file] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  const options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=mock";
  execFileSync(
    "openssl",
    [...options.split(" "), "-addext", `subjectAltName=${names}`, "-keyout", keyFile, "-out", file],
    { stdio: "pipe" },
  );
  return { file, keyFile, key: readFileSync(keyFile), cert: readFileSync(file) };
}

export async function listen(t, server) {
  const sockets = new Set();
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket)).on("error", () => {});
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

// `handler(response, request)` may be replaced while the mock runs. With `keep: false`, requests
// are only counted.
export async function provider(t, handler, { tls, keep = true, ...settings } = {}) {
  const mock = { handler, requests: [], count: 0, connections: 0 };
  const server = (tls ? https : http).createServer(tls ?? {}, (incoming, response) => {
    const chunks = [];
    incoming.on("data", (chunk) => chunks.push(chunk));
    incoming.on("end", () => {
      const request = {
        url: incoming.url,
        headers: incoming.headers,
        text: Buffer.concat(chunks.splice(0)).toString(),
        closed: new Promise((resolve) => response.on("close", resolve)),
        get json() {
          return JSON.parse(this.text);
        },
      };
      mock.count++;
      if (keep) mock.requests.push(request);
      mock.handler(response, request);
    });
  });
  server.keepAliveTimeout = 60_000;
  server.on("connection", () => mock.connections++);
  mock.server = server;
  mock.port = await listen(t, server);
  mock.url = `${tls ? "https" : "http"}://127.0.0.1:${mock.port}/v1`;
  mock.settings = { base_url: mock.url, ...(tls && { ca_file: tls.file }), ...settings };
  return mock;
}

// A provider that speaks bytes: `handler(socket)` runs when a request starts to arrive.
export async function rawProvider(t, handler) {
  const mock = { count: 0 };
  const server = net.createServer((socket) =>
    socket.once("data", () => {
      mock.count++;
      handler(socket);
    }),
  );
  mock.port = await listen(t, server);
  mock.settings = { base_url: `http://127.0.0.1:${mock.port}/v1` };
  return mock;
}

export const replies =
  (status, body, headers = {}) =>
  (response) => {
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  };

export const fails = (status, message = "it failed", headers = {}) => replies(status, { error: { message } }, headers);

export const event = (data, name) => `${name ? `event: ${name}\n` : ""}data: ${JSON.stringify(data)}\n\n`;

export const chunk = (delta, finish = null) =>
  event({
    id: "c1",
    object: "chat.completion.chunk",
    created: 1,
    model: "m",
    choices: [{ index: 0, delta, finish_reason: finish }],
  });

export const OPENING = chunk({ role: "assistant", content: "" });
export const FINISH = chunk({}, "stop");
export const DONE = "data: [DONE]\n\n";

export const completion = (text) => ({
  id: "c1",
  object: "chat.completion",
  created: 1,
  model: "m",
  choices: [{ index: 0, message: { role: "assistant", content: text }, finish_reason: "stop" }],
  usage: { prompt_tokens: 7, completion_tokens: 3, total_tokens: 10 },
});

export const wholeStream = (text) =>
  OPENING + (text.match(/\S+\s*/g) ?? []).map((content) => chunk({ content })).join("") + FINISH + DONE;

export const beginStream = (response) => response.writeHead(200, { "content-type": "text/event-stream" });

// Sends `bytes`, then ends the reply, cuts the socket, or hangs.
export const streams =
  (bytes, then = "end") =>
  (response) =>
    beginStream(response).write(bytes, () =>
      ({ end: () => response.end(), cut: () => response.destroy(), hang() {} })[then](),
    );

export const answers = (text) => (response, request) =>
  (/"stream":\s*true/.test(request.text) ? streams(wholeStream(text)) : replies(200, completion(text)))(response);

export const hangs = () => {};
