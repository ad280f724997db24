// The clients. Each checks every reply, and returns how many requests or events it got.
import assert from "node:assert/strict";
import http from "node:http";
import { send } from "../tests/support/client.js";
import { configFile } from "../tests/support/gateway.js";
import { inRepo } from "../tests/support/paths.js";
import { launch } from "./processes.js";

export const SECONDS = Number(process.env.BENCH_SECONDS ?? 2);
export const PATHS = { chat: "/v1/chat/completions", messages: "/v1/messages" };

export function requests(body, { connections = 32, client = "chat" } = {}) {
  const BODY = configFile(body, "body.json");
  return async ({ url, headers }, seconds = SECONDS) => {
    const options = ["-t1", `-c${connections}`, `-d${seconds}s`, "--timeout=60s", "-s", inRepo("bench/check.lua")];
    const named = Object.entries(headers).flatMap(([name, value]) => ["-H", `${name}: ${value}`]);
    const { stdout, stderr } = await launch(["wrk", ...options, ...named, url + PATHS[client]], { env: { BODY } })
      .ended;
    const totals = JSON.parse(stdout.match(/^\{.*/m) ?? assert.fail(stdout + stderr));
    assert.equal(totals.wrong, 0, `wrong replies from ${url}`);
    return totals;
  };
}

export function streams(body, { connections = 32, events, client = "chat" }) {
  return async ({ url, headers }, seconds = SECONDS) => {
    const agent = new http.Agent({ keepAlive: true });
    const deadline = performance.now() + seconds * 1000;
    let count = 0;
    const keepAsking = async () => {
      do {
        const reply = await send(url + PATHS[client], { body, headers, agent });
        assert.ok(reply.complete && /\[DONE\]|message_stop/.test(reply.text.slice(-60)), reply.text.slice(-300));
        assert.equal(reply.text.split('" token"').length - 1, events);
        count += events;
      } while (performance.now() < deadline);
    };
    await Promise.all(Array.from({ length: connections }, keepAsking));
    agent.destroy();
    return { count };
  };
}
