import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { chain, serve } from "../support/gateway.js";
import { inRepo, scratch } from "../support/paths.js";
import { answers, provider } from "../support/provider.js";
import { sh } from "../support/shell.js";

const stage = scratch();
const prefix = join(stage, "opt/spillway");
const env = {
  REPO: inRepo(),
  PREFIX: prefix,
  PKG_CONFIG_PATH: `${prefix}/lib/pkgconfig`,
  PKG_CONFIG_SYSROOT_DIR: stage,
  LD_LIBRARY_PATH: `${prefix}/lib`,
};
const run = (script, folder = scratch()) => sh(script, env, folder);
await sh(`make install DESTDIR=${stage} PREFIX=/opt/spillway`, {}, inRepo());

test("the installed program serves a request, and its example config is valid", async (t) => {
  const gateway = await serve(t, chain([await provider(t, answers("hello"))]), { program: `${prefix}/bin/spillway` });
  assert.equal((await gateway.chat()).trail, "a/m=ok");
  assert.match(
    await run("$PREFIX/bin/spillway check -c $PREFIX/share/doc/spillway/examples/spillway.yaml"),
    /is valid/,
  );
  assert.match(
    await run("cat $PREFIX/lib/systemd/system/spillway.service"),
    /^ExecStart=\/opt\/spillway\/bin\/spillway /m,
  );
});

test("the C example builds with pkg-config, storms without the guard and stops with it", async () => {
  const folder = scratch();
  await run('cc "$REPO/examples/agent.c" $(pkg-config --cflags --libs spillway) -o agent', folder);
  assert.match(await run("objdump -p agent", folder), /NEEDED +libspillway\.so\.0\n/);
  assert.match(await run("./agent --unguarded", folder), /^10000 attempts/);
  assert.match(await run("./agent", folder), /^(waiting .*\n){4}breaker tripped.*\n6 attempts/);
});

for (const [how, lines] of [
  ["find_package", "find_package(spillway 0.1 REQUIRED)"],
  [
    "FetchContent",
    `include(FetchContent)\nFetchContent_Declare(spillway SOURCE_DIR ${inRepo()})\nFetchContent_MakeAvailable(spillway)`,
  ],
]) {
  test(`the library works through ${how}, with no other package`, async () => {
    const folder = scratch();
    const uses = `add_executable(agent ${inRepo("examples/agent.c")})\ntarget_link_libraries(agent spillway::spillway)`;
    writeFileSync(
      join(folder, "CMakeLists.txt"),
      `cmake_minimum_required(VERSION 3.18)\nproject(agent C)\n${lines}\n${uses}\n`,
    );
    const build =
      "cmake -B out -DCMAKE_PREFIX_PATH=$PREFIX -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON && cmake --build out";
    assert.match(await run(`${build} && out/agent --unguarded`, folder), /10000 attempts/);
  });
}

test("the man page and bash completion know every command and option", async () => {
  const complete = async (line) => {
    const script = `. $PREFIX/share/bash-completion/completions/spillway; set +e
      COMP_WORDS=(spillway ${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _spillway $PREFIX/bin/spillway; echo "\${COMPREPLY[@]}"`;
    return (await run(script)).trim().split(" ");
  };
  assert.deepEqual(
    [await complete("s"), await complete("serve --log-l"), await complete("import l")],
    [["serve", "status"], ["--log-level"], ["litellm"]],
  );
  const page = (await run("cat $PREFIX/share/man/man1/spillway.1")).replaceAll("\\-", "-");
  for (const command of await complete("''"))
    for (const word of [command, ...(await complete(`${command} --`))]) assert.ok(page.includes(word), word);
});
