// Two set-ups of Spillway whose costs are too close for `race`: the machine's speed drifts by more than the gap
// between them. So both loads stay connected, and take turns that are too short for it to drift.
import assert from "node:assert/strict";
import http from "node:http";
import { sleep } from "../tests/support/gateway.js";
import { checkedStream, startWrk, totalsOf } from "./loads.js";
import { ROUNDS } from "./measure.js";
import { startProxy } from "./proxies.js";
import { attempts } from "./upstream.js";

const CONNECTIONS = 32;
const ROUND_MS = 5000;

// A load's `turn` gives the number of requests or events that it has had served.
export const steadyRequests = (body, client) => (proxy) => {
  const wrk = startWrk(proxy, { body, client, connections: CONNECTIONS, seconds: (ROUNDS * ROUND_MS) / 1000 + 60 });
  return {
    async turn(ms = 150) {
      const before = await attempts();
      wrk.child.kill("SIGCONT");
      await sleep(ms);
      wrk.child.kill("SIGSTOP");
      await sleep(25);
      return (await attempts()) - before;
    },
    async end() {
      wrk.child.kill("SIGCONT");
      await sleep(200); // until its main thread is awake to take the signal
      wrk.child.kill("SIGINT");
      await totalsOf(wrk);
    },
  };
};

export const steadyStreams = (body, events) => (proxy) => {
  const agent = new http.Agent({ keepAlive: true });
  return {
    async turn() {
      await Promise.all(Array.from({ length: CONNECTIONS }, () => checkedStream(proxy, { body, events, agent })));
      return CONNECTIONS * events;
    },
    end: () => agent.destroy(),
  };
};

// Gives each one's CPU for a request or an event in each round, in µs.
export async function duel(startLoad, ...setUps) {
  const sides = [];
  for (const options of setUps) {
    const proxy = await startProxy("spillway", options);
    sides.push({ proxy, load: startLoad(proxy), cpu: [] });
    await sides.at(-1).load.turn(1000);
  }
  for (let round = 0; round < ROUNDS; round++) {
    const tallies = sides.map((side) => ({ side, before: side.proxy.cpuMicros(), served: 0 }));
    for (const end = performance.now() + ROUND_MS; performance.now() < end; tallies.reverse())
      for (const tally of tallies) tally.served += await tally.side.load.turn();
    for (const { side, before, served } of tallies) {
      assert.ok(served > 0);
      side.cpu.push((side.proxy.cpuMicros() - before) / served);
    }
  }
  for (const { load, proxy } of sides) {
    await load.end();
    await proxy.stop();
  }
  return sides;
}
