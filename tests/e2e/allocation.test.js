// Fails the gateway's first allocation, then its second, until a request completes untouched.
// The program must then exit cleanly under ASan, so any leak or crash fails the test.
import assert from "node:assert/strict";
import { test } from "node:test";
import { chain, serve, until } from "../support/gateway.js";
import { inRepo } from "../support/paths.js";
import { answers, fails, provider } from "../support/provider.js";

const MOST_ROUNDS = 400;

async function sweep(t, path, fields) {
  const mocks = await Promise.all([fails(402), fails(400), answers("hello")].map((h) => provider(t, h)));
  const config = chain(mocks, {
    guard: { throttle: 0, window: "1ms" },
    bench: { billing: { first: "1ms", max: "1ms" } },
  });
  const gateway = await serve(t, config, { program: inRepo("build/asan/tests/spillway_failing_malloc") });
  const outcomes = new Set();
  for (let round = 1; round <= MOST_ROUNDS; round++) {
    gateway.child.kill("SIGUSR1");
    await until(() => gateway.stderr.match(/ARMED/g)?.length === round);
    const body = { model: "main", messages: [{ role: "user", content: `round ${round}` }], ...fields };
    const reply = await gateway.post(path, body).catch(() => ({}));
    const outcome = !reply.complete ? "closed" : /"error"/.test(reply.text) ? "error" : "served";
    if (outcome === "served") assert.match(reply.text, /hello.*(stop|end_turn)/s, `round ${round}: ${reply.text}`);
    if (outcome === "error") assert.match(reply.text, /memory/, `round ${round}: ${reply.text}`);
    outcomes.add(outcome);
    const failed = await until(() => gateway.stderr.includes(`FAULT ${round}\n`), "a fault", 2000).catch(() => false);
    if (failed) continue;
    assert.equal(reply.trail, "a/m=billing, b/m=bad_request, c/m=ok");
    assert.ok(round > 15 && outcomes.has("error"), `${round} rounds`);
    return;
  }
  assert.fail("the sweep never ended");
}

test("a whole request with a failover survives the failure of any allocation", (t) =>
  sweep(t, "/v1/chat/completions", {}));
test("so does a streamed one", (t) => sweep(t, "/v1/chat/completions", { stream: true }));
test("so does a translated one", (t) => sweep(t, "/v1/messages", {}));
test("so does a translated stream", (t) => sweep(t, "/v1/messages", { stream: true }));
