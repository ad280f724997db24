// Real coding agents, with the settings of docs/clients.md. Run it with `make test-agents`.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { NAMES, saying, strictProvider } from "../support/dialects/index.js";
import { chain, serve, start } from "../support/gateway.js";
import { inRepo, scratch } from "../support/paths.js";
import { fails, OPENING, provider, streams } from "../support/provider.js";

const TURN_MS = 90_000;
const STORM_MS = 30_000;
const COMMAND = "echo spill$((6*7))";
const MANUAL = readFileSync(inRepo("docs/clients.md"), "utf8");

// `speaks` has, for each dialect, the changes to the manual's settings.
const AGENTS = {
  codex: {
    file: ".codex/config.toml",
    args: ["exec", "--skip-git-repo-check", "Run it"],
    speaks: { responses: [] },
  },
  opencode: {
    file: "work/opencode.json",
    args: ["run", "Run it"],
    env: { OPENCODE_DISABLE_MODELS_FETCH: "1" },
    speaks: { chat: [], messages: [["openai-compatible", "anthropic"]], responses: [["openai-compatible", "openai"]] },
  },
  pi: {
    file: ".pi/agent/models.json",
    args: ["--offline", "--provider", "spillway", "--model", "main", "-p", "Run it"],
    speaks: {
      chat: [],
      messages: [
        ["openai-completions", "anthropic-messages"],
        ["/v1", ""],
      ],
      responses: [["openai-completions", "openai-responses"]],
    },
  },
};

async function runAgent(name, url, changes, timeout) {
  const { file, args, env } = AGENTS[name];
  const home = scratch();
  const [, settings] = MANUAL.match(new RegExp(`## ${name}\n[^]*?\`\`\`\\w+\n([^]*?)\`\`\``));
  for (const folder of [dirname(file), "work"]) mkdirSync(join(home, folder), { recursive: true });
  writeFileSync(
    join(home, file),
    [["http://127.0.0.1:4141", url], ...changes].reduce((text, [old, now]) => text.replace(old, now), settings),
  );
  const run = start(
    inRepo("build/agents/node_modules/.bin", name),
    args,
    { HOME: home, ...env },
    { cwd: join(home, "work"), detached: true },
  );
  // The group is the agent's own, and holds the processes that it started.
  const limit = setTimeout(() => process.kill(-run.child.pid, "SIGKILL"), timeout);
  return run.ended.finally(() => clearTimeout(limit));
}

// Calls the agent's shell tool, and then repeats what it printed.
function model({ parts, tools }) {
  const result = parts.findLast((part) => part.result)?.result;
  const shell = tools.find(({ name }) => /(^|__)(bash|exec_command|exec)$/.test(name));
  if (result || !shell) return saying({ text: `It printed ${result?.text.match(/spill\d+/) ?? result?.text}` });
  const script = `text((await tools.exec_command({ cmd: ${JSON.stringify(COMMAND)} })).output)`;
  const values = { cmd: COMMAND, command: COMMAND, description: "Print it", input: script };
  const args = Object.fromEntries(Object.entries(values).filter(([key]) => key in shell.schema.properties));
  return saying({ reasoning: "I need the shell.", calls: [{ id: "call_1", name: shell.name, args }] });
}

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
