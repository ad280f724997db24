import assert from "node:assert/strict";
import { test } from "node:test";
import { chain, configFile, runSync, serve } from "../support/gateway.js";
import { answers, provider } from "../support/provider.js";

test("--help and --version work on every command", () => {
  const commands = [...runSync(["--help"]).stdout.matchAll(/^ {2}(\w+) /gm)].map(([, name]) => name);
  assert.ok(commands.includes("serve") && commands.includes("demo"));
  for (const command of commands) {
    assert.match(runSync([command, "--help"]).stdout, new RegExp(`^Usage: spillway ${command}`));
    assert.match(runSync([command, "--version"]).stdout, /^spillway \d+\.\d+\.\d+\n$/);
  }
});

test("a mistake on the command line names its fix", () => {
  for (const [args, message] of [
    [["serv"], /did you mean "serve"/],
    [["serve"], /-c FILE/],
    [["serve", "--lisen", "1"], /did you mean --listen/],
    [["serve", "my.yaml"], /write -c before it/],
    [["serve", "-c", "/nonexistent.yaml"], /No such file/],
    [["serve", "openrouter/x"], /export OPENROUTER_API_KEY=/],
    [["serve", "olama/x"], /ollama/],
    [["serve", "gpt-4"], /provider\/model/],
    [["serve", "--listen", "0.0.0.0:0", "ollama/x"], /clients/],
  ]) {
    const result = runSync(args);
    assert.notEqual(result.status, 0);
    assert.match(result.stderr, message);
  }
});

test("with no file, the chain serves any model and is printed with the base URL", async (t) => {
  const gateway = await serve(t, null, {
    args: ["OpenRouter/vendor/model", "ollama/qwen3:8b"],
    env: { OPENROUTER_API_KEY: "k" },
  });
  assert.match(gateway.stdout, /Base URL for your agent: http:\/\/127\.0\.0\.1:\d+\/v1/);
  assert.match(gateway.stdout, /Route \* \(any model\): openrouter\/vendor\/model -> ollama\/qwen3:8b/);
});

test('a preset takes its key from the usual variable, and "*" takes any other model', async (t) => {
  const a = await provider(t, answers("hello"));
  const config = { providers: { groq: a.settings }, routes: { "*": ["groq/m", "groq/m"] } };
  const gateway = await serve(t, config, { env: { GROQ_API_KEY: " gsk-secret\n" } });
  assert.equal((await gateway.chat({ model: "anything" })).trail, "groq/m=ok");
  assert.equal(a.requests[0].headers.authorization, "Bearer gsk-secret");
  assert.match(gateway.stderr, /groq\/m is repeated/);
});

test("a port in use says so", async (t) => {
  const a = await provider(t, answers("hello"));
  const result = runSync(["serve", "-c", configFile(chain([a], { listen: `127.0.0.1:${a.port}` }))]);
  assert.equal(result.status, 1);
  assert.match(result.stderr, /already in use/);
});

test("a config mistake gives the file, line, column and likely fix", () => {
  const route = "routes: {main: [ollama/m]}\n";
  for (const [text, place, fix] of [
    [`${route}gaurd: {}`, "2:1", /guard/],
    [`${route}guard:\n  throtle: 2s`, "3:3", /throttle/],
    [`${route}guard: {limit: 65}`, "2:16", /64/],
    [`${route}guard: {throttle: soon}`, "2:19", /2s|ms/],
    [`${route}limits: {body: 3 parsecs}`, "2:16", /MiB/],
    [`${route}${route}`, "2:1", /repeat|twice/],
    ["routes:\n\tmain: [ollama/m]", "2:1", /tab/],
    ["```yaml\nroutes: {}\n```", "1:1", /backticks/],
    [`listen:\u00a04141\n${route}`, "2:7", /no-break/],
    ["routes:\n  *: [ollama/m]", "2:\\d", /"\*"/],
    [`${route}clients: {me: \${KEY}}`, "2:\\d+", /quot/],
    [`${route}clients: {me: "\${UNSET_KEY}"}`, "2:15", /UNSET_KEY/],
    ["routes: &all {main: *all}", "1:\\d+", /inside its own anchor/],
    ["routes: {main: []}", "1:10", /no targets/],
    ["routes: {main: [work/m]}\nproviders: {work: {}}", "2:13", /base_url/],
    ["routes: {main: [work/m]}\nproviders: {work: {base_url: llm.example.com}}", "2:30", /https:/],
  ]) {
    const result = runSync(["serve", "-c", configFile(text)]);
    assert.equal(result.status, 1, text);
    assert.match(result.stderr, new RegExp(`spillway\\.yaml:${place}: `));
    assert.match(result.stderr, fix);
  }
});
