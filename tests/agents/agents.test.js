// Real coding agents across dialects and in storms. Run it with `make test-agents`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { NAMES, strictProvider } from "../support/dialects/index.js";
import { chain, serve } from "../support/gateway.js";
import { fails, OPENING, provider, streams } from "../support/provider.js";
import { AGENTS, model, runAgent } from "./agents.js";

const TURN_MS = 90_000;
const STORM_MS = 30_000;

function turn(name, dialect, target, changes, note = "") {
  test(`${name}${note} on ${dialect} finishes a tool call on a ${target} fallback`, async (t) => {
    const primary = await provider(t, fails(402), { dialect });
    const fallback = await strictProvider(t, target, model);
    const gateway = await serve(t, chain([primary, fallback], { routes: { "*": ["a/m", "b/m"] } }));
    const { status, stdout, stderr } = await runAgent(name, gateway.url, changes, TURN_MS);
    assert.deepEqual(fallback.refusals, []);
    assert.match(stdout, /It printed spill42/, stdout + stderr + gateway.stderr);
    assert.equal(status, 0);
    assert.ok(primary.count > 0);
  });
}

for (const [name, { speaks }] of Object.entries(AGENTS))
  for (const [dialect, changes] of Object.entries(speaks))
    for (const target of NAMES.filter((other) => other !== dialect)) turn(name, dialect, target, changes);

// codex offers other kinds of tools to the models that it knows.
for (const known of ["gpt-5.5", "gpt-6.3-astra"])
  for (const target of ["chat", "messages"])
    turn("codex", "responses", target, [['"main"', `"${known}"`]], ` as ${known}`);

for (const [name, { speaks }] of Object.entries(AGENTS)) {
  for (const [fault, handler] of [
    ["503", fails(503)],
    ["an unfinished stream", streams(name === "codex" ? "" : OPENING)],
  ]) {
    test(`${name} against providers that all give ${fault}`, async (t) => {
      const [dialect] = Object.keys(speaks);
      const ownRetries = [[/^\w+_max_retries.*\n/gm, ""]];
      const [alone, ...behind] = await Promise.all([0, 1, 2, 3].map(() => provider(t, handler, { dialect })));
      const gateway = await serve(t, chain(behind, { guard: {} }));
      await Promise.all(
        [alone.url.replace("/v1", ""), gateway.url].map((url) => runAgent(name, url, ownRetries, STORM_MS)),
      );
      const guarded = behind.reduce((sum, mock) => sum + mock.count, 0);
      t.diagnostic(
        `${name}, ${fault}: ${alone.count} requests to one provider on its own, ${guarded} to three through the gateway`,
      );
      assert.ok(alone.count > 0 && guarded > 0 && guarded <= 36);
    });
  }
}
