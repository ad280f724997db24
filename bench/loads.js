// The clients. Each checks every reply, and returns the proxy's CPU for a request or an event, in µs.
import assert from "node:assert/strict";
import http from "node:http";
import { send } from "../tests/support/client.js";
import { configFile, sleep } from "../tests/support/gateway.js";
import { inRepo } from "../tests/support/paths.js";
import { launch } from "./processes.js";
import { attempts } from "./upstream.js";

export const SECONDS = Number(process.env.BENCH_SECONDS ?? 2);
export const PATHS = { chat: "/v1/chat/completions", messages: "/v1/messages" };

// wrk ends a run by hanging up, which costs every connection a new handshake in the next. So CPU is read over a
// window inside the run, once they are all open.
export function requests(body, { connections = 32, client = "chat" } = {}) {
  const BODY = configFile(body, "body.json");
  const leadIn = Math.ceil(connections / 64);
  return async ({ url, headers, cpuMicros }, seconds = SECONDS) => {
    const options = [
      "-t1",
      `-c${connections}`,
      `-d${leadIn + seconds}s`,
      "--timeout=60s",
      "-s",
      inRepo("bench/check.lua"),
    ];
    const named = Object.entries(headers).flatMap(([name, value]) => ["-H", `${name}: ${value}`]);
    const wrk = launch(["wrk", ...options, ...named, url + PATHS[client]], { env: { BODY } });
    const readAt = (second) => sleep(second * 1000 - 200).then(async () => [await attempts(), cpuMicros()]);
    const [first, last] = await Promise.all([readAt(leadIn), readAt(leadIn + seconds)]);
    const { stdout, stderr } = await wrk.ended;
    const totals = JSON.parse(stdout.match(/^\{.*/m) ?? assert.fail(stdout + stderr));
    assert.ok(totals.count > 0 && totals.wrong === 0, `${url}: ${stdout}`);
    return { ...totals, cpu: (last[1] - first[1]) / (last[0] - first[0]) };
  };
}

export function streams(body, { connections = 32, events, client = "chat" }) {
  return async ({ url, headers, cpuMicros }, seconds = SECONDS) => {
    const agent = new http.Agent({ keepAlive: true });
    const deadline = performance.now() + seconds * 1000;
    const before = cpuMicros();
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
    return { cpu: (cpuMicros() - before) / count };
  };
}
