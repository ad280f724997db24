// Starting programs, and reading their CPU time and memory from /proc.
import { readdirSync, readFileSync } from "node:fs";
import { start } from "../tests/support/gateway.js";

const running = new Set();
process.on("exit", () => running.forEach((child) => child.kill("SIGKILL")));

// The proxy has core 0 to itself. `make bench` keeps everything else off it.
export function launch(command, { env, alone } = {}) {
  const [program, ...args] = alone ? ["taskset", "-c", "0", ...command] : command;
  const run = start(program, args, env);
  const proc = (file) => readFileSync(`/proc/${run.child.pid}/${file}`, "utf8");
  const sumOverThreads = (read) =>
    readdirSync(`/proc/${run.child.pid}/task`).reduce((sum, id) => sum + read(`task/${id}`), 0);
  running.add(run.child);
  return Object.assign(run, {
    cpuMicros: () => sumOverThreads((task) => proc(`${task}/schedstat`).split(" ")[0] / 1000),
    wakeUps: () => sumOverThreads((task) => Number(proc(`${task}/schedstat`).split(" ")[2])),
    mib: (field, file = "status") => proc(file).match(`${field}:\\s+(\\d+)`)[1] / 1024,
    async stop() {
      run.child.kill("SIGKILL");
      await run.ended;
      running.delete(run.child);
    },
  });
}
