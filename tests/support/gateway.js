// The real program, as a child process.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { send } from "./client.js";
import { RELEASE, SANITIZED, scratch } from "./paths.js";

export { sleep };

// No key or proxy of the developer's reaches the program.
export const cleanEnv = (env = {}) => ({ PATH: process.env.PATH, ...env });

export async function until(condition, what = condition.toString(), timeoutMs = 20_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(15)) {
    const value = await condition();
    if (value) return value;
  }
  assert.fail(`never happened: ${what}`);
}

export function configFile(config, name = "spillway.yaml") {
  const file = join(scratch(), name);
  writeFileSync(file, typeof config === "string" || Buffer.isBuffer(config) ? config : JSON.stringify(config));
  return file;
}

// For commands that end by themselves and talk to no server in this process.
export function runSync(args, env) {
  return spawnSync(SANITIZED, args, { encoding: "utf8", env: cleanEnv(env), timeout: 60_000 });
}

export function start(program, args, env, options = {}) {
  const child = spawn(program, args, { env: cleanEnv(env), stdio: ["ignore", "pipe", "pipe"], ...options });
  const run = { child, stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (run.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (run.stderr += text));
  run.ended = once(child, "close").then(([status, signal]) => Object.assign(run, { status: status ?? signal }));
  return run;
}

export const run = (args, env) => start(SANITIZED, args, env).ended;

function kilobytes(pid, field) {
  return Number(readFileSync(`/proc/${pid}/status`, "utf8").match(`${field}:\\s+(\\d+)`)[1]);
}

// Sanitized unless `release`, and it must exit cleanly, so every test also checks for leaks.
export async function serve(
  t,
  config,
  { release, program, env, args = [], limits, isKilled, listen = "127.0.0.1:0" } = {},
) {
  const file = config && configFile(config);
  const command = [
    program ?? (release ? RELEASE : SANITIZED),
    "serve",
    "--listen",
    listen,
    ...(file ? ["-c", file] : []),
    ...args,
  ];
  const gateway = limits
    ? start("sh", ["-c", `ulimit ${limits} && exec "$@"`, "sh", ...command], env)
    : start(command[0], command.slice(1), env);
  const { child } = gateway;
  gateway.stop = async () => {
    if (gateway.status === undefined) child.kill("SIGTERM");
    const impatience = setTimeout(() => child.kill("SIGINT"), 500);
    await gateway.ended;
    clearTimeout(impatience);
    assert.equal(gateway.status, isKilled ? "SIGKILL" : 0, gateway.stderr.slice(-6000));
  };
  t.after(gateway.stop);
  await until(() => /Route/.test(gateway.stdout) || gateway.status !== undefined);
  assert.equal(gateway.status, undefined, gateway.stderr);
  const [, url, port] = gateway.stdout.match(/(http:\S+:(\d+))\/v1/);
  return Object.assign(gateway, {
    file,
    url,
    port: Number(port),
    get: (path, headers) => send(url + path, { method: "GET", headers }),
    post: (path, body, headers, options) => send(url + path, { body, headers, ...options }),
    chat: (fields, headers, options) =>
      gateway.post(
        "/v1/chat/completions",
        { model: "main", messages: [{ role: "user", content: "hi" }], ...fields },
        headers,
        options,
      ),
    residentMiB: () => kilobytes(child.pid, "VmRSS") / 1024,
    peakMiB: () => kilobytes(child.pid, "VmHWM") / 1024,
    threads: () => readdirSync(`/proc/${child.pid}/task`).length,
    descriptors: () => readdirSync(`/proc/${child.pid}/fd`).length,
  });
}

// A config whose route `main` is these mocks in order, named a/m, b/m and so on.
export function chain(mocks, rest = {}) {
  const names = mocks.map((_, i) => "abcdefgh"[i]);
  return {
    providers: Object.fromEntries(mocks.map((mock, i) => [names[i], mock.settings])),
    routes: { main: names.map((name) => `${name}/m`) },
    guard: { throttle: "20ms" },
    ...rest,
  };
}
