// What the history and the cluster cost.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { send } from "../tests/support/client.js";
import { sleep, until } from "../tests/support/gateway.js";
import { scratch } from "../tests/support/paths.js";
import { startStore } from "../tests/support/store.js";
import { conversation } from "./bodies.js";
import { PATHS, requests } from "./loads.js";
import { figure, median, race, ratios, spread, table, verdict } from "./measure.js";
import { startProxy } from "./proxies.js";
import { upstream } from "./upstream.js";

const DAY_MS = 86_400_000;
const body = conversation({ bytes: 1000 });
const get = (proxy, path) => send(proxy.url + path, { method: "GET" });
const withFile = (file) => ({ ...upstream("TLS", "/whole"), settings: { history: { file } } });

async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

// All in the last day, from 5 clients on 4 targets, and one in a hundred failed.
function fill(file, count) {
  const input = `WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < ${count - 1})
    INSERT INTO requests SELECT (${Date.now() - DAY_MS} + i * ${DAY_MS} / ${count}) << 22, 'client' || (i % 5), 'main', 'main',
    iif(i % 100, 'ok', 'failed'), 'a/m' || (i % 4), NULL, '[{"at_ms":0,"took_ms":900,"target":"a/m","reason":"ok","status":200}]',
    900, 200, i % 4 > 0, 9000, 8000, 0, 300, 0.01 FROM n;`;
  execFileSync("sqlite3", ["-cmd", ".timeout 5000", file], { input });
}

export async function history() {
  const row = table("History", ["measure", "figure", "target"]);
  const entrants = [upstream("TLS", "/whole"), withFile(join(scratch(), "history.db"))];
  const [without, kept] = await race(
    entrants.map((options) => ({ name: "spillway", load: requests(body), ...options })),
  );
  const ratio = ratios(kept.cpu, without.cpu);
  row("CPU for a 1 KB request over TLS, with a file over without", spread(ratio), verdict(median(ratio) <= 1.25, 1.25));

  const file = join(scratch(), "history.db");
  const proxy = await startProxy("spillway", withFile(file));
  await sleep(3000);
  const before = proxy.wakeUps();
  await sleep(3000);
  const [resident, wakeUps] = [proxy.mib("VmRSS"), proxy.wakeUps() - before];
  row(
    "Idle: resident MiB, and wake-ups in 3 s",
    `${figure(resident)}, ${wakeUps}`,
    verdict(resident < 14 && !wakeUps, "14, 0"),
  );

  fill(file, 1_000_000);
  let longest = 0;
  for (const path of ["/usage", "/usage?by=hour", "/requests", "/requests?failed"]) {
    const times = [];
    for (let i = 0; i < 5; i++) {
      const asking = timed(async () => assert.ok((await get(proxy, path)).text.length > 500));
      longest = Math.max(longest, await timed(() => get(proxy, "/healthz")));
      times.push(await asking);
    }
    row(`\`${path}\` with a million records in a day, ms`, spread(times), verdict(Math.max(...times) < 200, 200));
  }
  row("The longest `/healthz` meanwhile, ms", figure(longest), "");
  await proxy.stop();
}

export async function cluster() {
  const row = table("Three instances: until both others know", ["news", "ms", "target"]);
  const store = await startStore({ after: (end) => process.on("exit", end) });
  const options = { ...upstream("plain", "/fail/402", "/whole"), settings: { cluster: { url: store.url } } };
  const proxies = await Promise.all([0, 1, 2].map(() => startProxy("spillway", options)));
  const all = (holds) =>
    Promise.all(proxies.map((proxy) => until(async () => holds((await get(proxy, "/status")).json))));
  const tell = (path, sent, state) =>
    timed(() =>
      Promise.all([
        send(proxies[0].url + path, { body: sent }),
        all(({ routes }) => routes[0].targets[0].state === state),
      ]),
    );
  await all(({ cluster }) => cluster.members.length === 3);
  const times = { "a bench": [], "a reset": [] };
  for (let i = 0; i < 20; i++) {
    times["a bench"].push(await tell(PATHS.chat, body, "benched"));
    times["a reset"].push(await tell("/reset", "", "ready"));
  }
  for (const [news, values] of Object.entries(times))
    row(news, spread(values), verdict(Math.max(...values) < 500, 500));
  await Promise.all([store.kill(), ...proxies.map((proxy) => proxy.stop())]);
}
