// The package that `make deb` built. Run it with `make test-deb`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { chain, serve } from "../support/gateway.js";
import { inRepo, scratch } from "../support/paths.js";
import { answers, provider } from "../support/provider.js";
import { sh } from "../support/shell.js";

const root = scratch();
const run = (script) => sh(script, { DEB: inRepo("build/spillway_*.deb") }, root);
await run("dpkg-deb -x $DEB .");

test("lintian finds no error", async () => {
  assert.doesNotMatch(await run("lintian --allow-root --fail-on error $DEB"), /^E:/m);
});

test("systemd accepts the unit, and rates it as hardened", async () => {
  await run('sed "s|=/usr/bin|=$PWD/usr/bin|" $(find . -name spillway.service) >checked.service');
  assert.equal(await run("systemd-analyze verify --man=no ./checked.service"), "");
  assert.match(await run("systemd-analyze security --offline=yes --threshold=20 ./checked.service"), /exposure level/);
});

test("the packaged program takes the packaged config, and serves a request", async (t) => {
  assert.match(await run("usr/bin/spillway check -c etc/spillway/spillway.yaml"), /is valid/);
  const gateway = await serve(t, chain([await provider(t, answers("hello"))]), { program: `${root}/usr/bin/spillway` });
  assert.equal((await gateway.chat()).trail, "a/m=ok");
});
