import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { chain, run, serve, until } from "../support/gateway.js";
import { inRepo, SANITIZED, scratch } from "../support/paths.js";
import { answers, fails, provider } from "../support/provider.js";
import { sh } from "../support/shell.js";

const PROMTOOL = inRepo("build/tools/promtool");

// a has two keys and no credit, b is rate-limited, and c works.
async function setUp(t, rest) {
  const mocks = [
    await provider(t, fails(402, "No credit \x1b[2J left"), { api_key: ["first-secret", "second-secret"] }),
    await provider(t, fails(429, "Slow down", { "retry-after": "40" })),
    await provider(t, answers("hello")),
  ];
  return [await serve(t, chain(mocks, rest)), ...mocks];
}

test("/status says why each target is passed over, and names keys by position", async (t) => {
  const [gateway, , , c] = await setUp(t, { guard: { throttle: 0, limit: 2 } });
  await gateway.chat();
  const { json, text } = await gateway.get("/status");
  const [a, b, ready] = json.routes[0].targets;
  assert.deepEqual(
    [a.state, a.reason, a.status, a.message, a.attempts],
    ["benched", "billing", 402, "No credit [2J left", { ok: 0, billing: 2 }],
  );
  assert.deepEqual(
    a.keys.map((key) => `${key.position} ${key.state}`),
    ["1 benched", "2 benched"],
  );
  assert.ok(a.retry_in_s > 280 && b.state === "held_off" && b.retry_in_s > 20 && b.retry_in_s <= 40);
  assert.deepEqual(
    [ready.state, ready.tokens, typeof ready.latency_ms],
    ["ready", { input: 7, cached: 0, output: 3 }, "number"],
  );
  assert.deepEqual(
    json.timeline.map((mark) => mark.outcome),
    ["billing", "billing", "rate_limit", "ok"],
  );
  assert.ok(json.events.some(({ event }) => event === "failover"));
  assert.doesNotMatch(text, /secret/);

  c.handler = fails(500);
  await until(async () => (await gateway.chat({}, { "x-session-id": "s" })).json.error.code === "breaker_tripped");
  const [caller] = (await gateway.get("/status")).json.routes[0].tripped;
  assert.ok(caller.client === "127.0.0.1" && caller.session && caller.retry_in_s > 0);
  assert.match((await run(["status", "--url", gateway.url])).stdout, /Breaker tripped for 127.0.0.1, session/);
});

test("spillway status prints an aligned table, in colour only on a terminal", async (t) => {
  const [gateway] = await setUp(t);
  await gateway.chat();
  const { stdout } = await run(["status", "--url", `${gateway.url}/v1/`]);
  const column = (pattern) =>
    stdout
      .split("\n")
      .find((line) => pattern.test(line))
      .search(pattern);
  assert.deepEqual([column(/benched/), column(/held_off/), column(/ready/)], Array(3).fill(column(/STATE/)));
  assert.deepEqual([column(/billing: No credit/), column(/rate_limit: Slow down/)], Array(2).fill(column(/REASON/)));
  assert.match(stdout, /key 2 +benched +in 5 min/);
  assert.ok(!stdout.includes("\x1b"));
  assert.ok(
    (
      await sh(`script -qec "${SANITIZED} status" /dev/null </dev/null`, { TERM: "xterm", SPILLWAY_URL: gateway.url })
    ).includes("\x1b[31mbenched"),
  );
  assert.equal(
    JSON.parse((await run(["status", "--json", "--url", `localhost:${gateway.port}`])).stdout).routes[0].name,
    "main",
  );
});

test("spillway status says when there is no gateway at the URL", async (t) => {
  const other = await provider(t, fails(404));
  assert.match((await run(["status", "--url", other.url])).stderr, /answered 404, but not as a Spillway gateway/);
  other.handler = (response) => response.destroy();
  const { status, stderr } = await run(["status", "--url", other.url]);
  assert.equal(status, 1);
  assert.match(stderr, /cannot reach .*spillway serve/);
});

test("/metrics is clean under promtool, and no client can add a label value", async (t) => {
  const [gateway] = await setUp(t, {
    cluster: { url: "nowhere" },
    timeouts: { unready: 0 },
    routes: { "*": ["a/m", "b/m", 'c/"odd"\\'] },
  });
  const series = (text) => text.match(/^\S+(?= \S+$)/gm);
  const before = (await gateway.get("/metrics")).text;
  await gateway.chat({ model: "anything" }, { "x-session-id": "s" });
  await gateway.get("/nowhere");
  const { text } = await gateway.get("/metrics");
  assert.deepEqual(series(text), series(before));
  for (const line of [
    'requests_total{route="*",outcome="ok"} 1',
    'attempts_total{target="a/m",reason="billing"} 2',
    'activations_total{route="*"} 2',
    'benches_total{target="b/m"} 1',
    'target_available{target="b/m"} 0',
    String.raw`tokens_total{target="c/\"odd\"\\",kind="input"} 7`,
    String.raw`time_to_first_token_seconds_count{target="c/\"odd\"\\"} 1`,
    "refusals_total 1",
  ])
    assert.ok(text.includes(`\nspillway_${line}\n`), line);
  const file = join(scratch(), "metrics");
  writeFileSync(file, text);
  assert.equal(await sh(`${PROMTOOL} check metrics <${file}`), "");
  assert.match(await sh(`${PROMTOOL} check rules ${inRepo("examples/alerts.yaml")}`), /SUCCESS/);
  for (const name of (await sh(`cat ${inRepo("examples/alerts.yaml")}`)).match(/spillway_\w+/g))
    assert.ok(text.includes(`# TYPE ${name} `), name);
});

test("spillway reset lifts the benches of one target, or of all", async (t) => {
  const [gateway, a, b] = await setUp(t);
  await gateway.chat();
  a.handler = b.handler = answers("topped up");
  const reset = (...names) => run(["reset", ...names, "--url", gateway.url]);
  assert.match((await reset("b/typo")).stderr, /the targets are: a\/m, b\/m, c\/m/);
  assert.equal((await gateway.post("/reset", { tagret: "b/m" })).status, 400);
  assert.equal((await reset("B/m")).stdout, "b/m is ready\n");
  assert.equal((await gateway.chat()).trail, "a/m=skipped, b/m=ok");
  assert.equal((await reset()).status, 0);
  assert.equal((await gateway.chat()).trail, "a/m=ok");
});

test("with clients, only an admin may reset", async (t) => {
  const [gateway] = await setUp(t, { clients: { agent: "agent-key", owner: { key: "owner-key", admin: true } } });
  const as = (SPILLWAY_KEY, command) => run([command, "--url", gateway.url], { SPILLWAY_KEY });
  assert.match((await as("", "reset")).stderr, /set SPILLWAY_KEY/);
  assert.match((await as("agent-key", "reset")).stderr, /admin: true/);
  assert.deepEqual([(await as("agent-key", "status")).status, (await as("owner-key", "reset")).status], [0, 0]);
});
