// Clients that add nothing of their own: no retry, no header and no decoding.
import { once } from "node:events";
import http from "node:http";
import net from "node:net";

// Resolves when the reply ends or breaks off. `onData(reply, request)` runs as the body grows.
export function send(url, { method = "POST", body, headers = {}, agent = false, onData, signal } = {}) {
  const bytes = body === undefined || typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body);
  return new Promise((resolve, reject) => {
    const request = http.request(url, {
      method,
      agent,
      signal,
      headers: { "content-type": "application/json", ...headers },
    });
    request.on("error", reject).end(bytes);
    request.on("response", (response) => {
      request.off("error", reject).on("error", () => {});
      const reply = {
        status: response.statusCode,
        headers: response.headers,
        trail: response.headers["x-spillway-trail"],
        text: "",
        get json() {
          return JSON.parse(this.text);
        },
        get events() {
          return [...this.text.matchAll(/^data: (\{.*)$/gm)].map(([, data]) => JSON.parse(data));
        },
      };
      response.setEncoding("utf8").on("error", () => {});
      response.on("data", (text) => {
        reply.text += text;
        onData?.(reply, request);
      });
      response.on("close", () => resolve(Object.assign(reply, { complete: response.complete })));
    });
  });
}

export async function connect(t, port, { host = "127.0.0.1", read = true } = {}) {
  const socket = net.connect(port, host).setNoDelay();
  socket.text = "";
  socket.on("error", () => {});
  socket.gone = new Promise((resolve) => socket.on("close", resolve));
  if (read) socket.setEncoding("utf8").on("data", (text) => (socket.text += text));
  else socket.pause();
  t.after(() => socket.destroy());
  await once(socket, "connect");
  return socket;
}

export const head = (...lines) =>
  ["POST /v1/chat/completions HTTP/1.1", "Host: localhost", ...lines, "", ""].join("\r\n");
export const posted = (body, ...lines) => head(`Content-Length: ${Buffer.byteLength(body)}`, ...lines) + body;

// Seeded, so that a failure can be replayed.
export function random(seed) {
  let state = seed;
  const next = (below) => {
    state = (state + 0x9e3779b9) | 0;
    let x = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    x = Math.imul(x ^ (x >>> 15), 0x735a2d97);
    return ((x ^ (x >>> 15)) >>> 0) % below;
  };
  return Object.assign(next, { of: (list) => list[next(list.length)] });
}

export async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
