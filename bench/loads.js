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

export function startWrk({ url, headers }, { body, connections, seconds, client = "chat" }) {
  const options = ["-t1", `-c${connections}`, `-d${seconds}s`, "--timeout=60s", "-s", inRepo("bench/check.lua")];
  const named = Object.entries(headers).flatMap(([name, value]) => ["-H", `${name}: ${value}`]);
  return launch(["wrk", ...options, ...named, url + PATHS[client]], { env: { BODY: configFile(body, "body.json") } });
}

export async function totalsOf(wrk) {
  const { stdout, stderr } = await wrk.ended;
  const totals = JSON.parse(stdout.match(/^\{.*/m) ?? assert.fail(stdout + stderr));
  assert.ok(totals.count > 0 && totals.wrong === 0, stdout);
  return totals;
}

// wrk ends a run by hanging up, which costs every connection a new handshake in the next. So CPU is read over a
// window inside the run, once they are all open.
export function requests(body, { connections = 32, client } = {}) {
  const leadIn = Math.ceil(connections / 64);
  return async (proxy, seconds = SECONDS) => {
    const wrk = startWrk(proxy, { body, connections, client, seconds: leadIn + seconds });
    const readAt = (second) => sleep(second * 1000 - 200).then(async () => [await attempts(), proxy.cpuMicros()]);
    const [first, last] = await Promise.all([readAt(leadIn), readAt(leadIn + seconds)]);
    return { ...(await totalsOf(wrk)), cpu: (last[1] - first[1]) / (last[0] - first[0]) };
  };
}

export async function checkedStream({ url, headers }, { body, events, agent, client = "chat" }) {
  const reply = await send(url + PATHS[client], { body, headers, agent });
  assert.ok(reply.complete && /\[DONE\]|message_stop/.test(reply.text.slice(-60)), reply.text.slice(-300));
  assert.equal(reply.text.split('" token"').length - 1, events);
}

export function streams(body, { connections = 32, events, client }) {
  return async (proxy, seconds = SECONDS) => {
    const agent = new http.Agent({ keepAlive: true });
    const deadline = performance.now() + seconds * 1000;
    const before = proxy.cpuMicros();
    let count = 0;
    const keepAsking = async () => {
      do {
        await checkedStream(proxy, { body, events, agent, client });
        count += events;
      } while (performance.now() < deadline);
    };
    await Promise.all(Array.from({ length: connections }, keepAsking));
    agent.destroy();
    return { cpu: (proxy.cpuMicros() - before) / count };
  };
}
