// A real Redis on loopback. STORE names another program, such as valkey-server.
import { execFileSync } from "node:child_process";
import { freePort } from "./client.js";
import { start, until } from "./gateway.js";
import { inRepo, scratch } from "./paths.js";

export async function startStore(t, ...options) {
  const port = await freePort();
  const args = ["--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", scratch(), ...options];
  const store = {
    port,
    url: `redis://127.0.0.1:${port}`,
    async start() {
      store.run = start(inRepo(process.env.STORE ?? "build/tools/redis-server"), args.map(String));
      await until(() => /Ready to accept/.test(store.run.stdout));
    },
    kill: () => (store.run.child.kill("SIGKILL"), store.run.ended),
    publish: (input) => execFileSync("redis-cli", ["-p", String(port), "-x", "publish", "spillway:default"], { input }),
  };
  await store.start();
  t.after(store.kill);
  return store;
}
