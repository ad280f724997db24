// The mock provider, as a process of its own. It reads each whole request before it answers, and does little
// else, so that it is not what limits a run. Arguments: a certificate and its key. Prints its two ports.
//
// The path chooses the answer: /whole, /fail/STATUS, /count (of the others so far), or /stream/EVENTS/GAP_MS.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import net from "node:net";
import tls from "node:tls";
import { saying } from "../tests/support/dialects/index.js";
import * as messages from "../tests/support/dialects/messages.js";
import { chunk, completion, DONE, FINISH, OPENING } from "../tests/support/provider.js";

const TEXT = `${"The change is made, and the tests pass. ".repeat(8)}DONE`;
const whole = (status, body, text = JSON.stringify(body)) =>
  Buffer.from(
    `HTTP/1.1 ${status} X\r\ncontent-type: application/json\r\ncontent-length: ${text.length}\r\n\r\n${text}`,
  );
const framed = (text) => Buffer.from(`${text.length.toString(16)}\r\n${text}\r\n`);
const ANSWERS = {
  chat: whole(200, completion(TEXT)),
  messages: whole(200, messages.whole(saying({ text: TEXT }), {}, {})),
};
const STREAM_HEAD = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
const TOKEN = framed(chunk({ content: " token" }));
let attempts = 0;

function stream(socket, events, gapMs) {
  socket.write(`${STREAM_HEAD}${framed(OPENING)}`);
  const next = () => {
    if (socket.destroyed) return;
    socket.write(events ? TOKEN : `${framed(FINISH + DONE)}0\r\n\r\n`);
    if (events--) gapMs ? setTimeout(next, gapMs) : setImmediate(next);
  };
  next();
}

function answer(socket, path) {
  const [, kind, first, second] = path.split("/");
  if (kind !== "count") attempts++;
  if (kind === "stream") stream(socket, Number(first), Number(second));
  else if (kind === "count") socket.write(whole(200, attempts));
  else if (kind === "fail") socket.write(whole(first, { error: { message: `failure ${attempts}` } }));
  else socket.write(ANSWERS[path.endsWith("/messages") ? "messages" : "chat"]);
}

function serve(socket) {
  let head = Buffer.alloc(0);
  let request;
  socket.setNoDelay().on("error", () => {});
  socket.on("data", (bytes) => {
    if (request) {
      request.left -= bytes.length;
    } else {
      head = head.length ? Buffer.concat([head, bytes]) : bytes;
      const end = head.indexOf("\r\n\r\n");
      if (end < 0) return;
      const text = head.toString("latin1", 0, end);
      request = {
        path: text.split(" ", 2)[1],
        left: Number(text.match(/content-length: (\d+)/i)?.[1] ?? 0) - (head.length - end - 4),
      };
      head = Buffer.alloc(0);
    }
    if (request.left > 0) return;
    answer(socket, request.path);
    request = undefined;
  });
}

const [cert, key] = process.argv.slice(2).map((file) => readFileSync(file));
const servers = [net.createServer(serve), tls.createServer({ cert, key, minVersion: "TLSv1.3" }, serve)];
await Promise.all(
  servers.map((server) => once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening")),
);
console.log(JSON.stringify(servers.map((server) => server.address().port)));
