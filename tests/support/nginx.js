// nginx, with a set-up from the manual inside its `http` block.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { configFile, start, until } from "./gateway.js";
import { inRepo, scratch } from "./paths.js";
import { connect } from "./client.js";

// `changes` are pairs of the manual's text and the test's.
export async function nginxOf(t, page, port, changes) {
  const [, written] = readFileSync(inRepo("docs", page), "utf8").match(/```nginx\n([^]*?)```/);
  const folder = scratch();
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${folder};`);
  const config = `daemon off; master_process off; pid ${join(folder, "pid")}; events {}
    http { ${temporary.join(" ")} access_log off; ${changes.reduce((text, [old, now]) => text.replace(old, now), written)} }`;
  const nginx = start(inRepo("build/tools/nginx"), ["-e", "stderr", "-c", configFile(config, "nginx.conf")]);
  t.after(() => (nginx.child.kill("SIGKILL"), nginx.ended));
  await until(() =>
    nginx.status === undefined ? connect(t, port).catch(() => false) : Promise.reject(new Error(nginx.stderr)),
  );
  return nginx;
}
