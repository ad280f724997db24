import assert from "node:assert/strict";
import { test } from "node:test";
import { chain, serve, until } from "../support/gateway.js";
import { answers, fails, provider } from "../support/provider.js";

const clean = (url) => `providers:
  groq:
    base_url: ${url}
    api_key: secret-key
routes:
  main:
    - groq/m1
    - groq/m2
    - groq/m3
guard:
  throttle: 2s
limits:
  memory: 64MiB
  body: 1MiB
`;

const VARIANTS = {
  clean: (text) => text,
  "a BOM and CRLF": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "UTF-16LE": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  "JSON with tabs": (_, url) =>
    JSON.stringify(
      {
        providers: { groq: { base_url: url, api_key: "secret-key" } },
        routes: { main: ["groq/m1", "groq/m2", "groq/m3"] },
        limits: { body: 1048576 },
      },
      null,
      "\t",
    ),
  "anchors and merges": (text) =>
    `x-keys: &keys {api_key: secret-key, base_url: unused}\n${text.replace("api_key: secret-key", "<<: *keys")}`,
  "a trailing slash": (text, url) => text.replace(url, `${url}/`),
  "a whole endpoint": (text, url) => text.replace(url, `${url}/chat/completions`),
  "a padded key": (text) => text.replace("secret-key", '" secret-key\\n"'),
  "spaced and lower-case units": (text) => text.replace("2s", "2 s").replace("64MiB", "64mb").replace("1MiB", "1 MB"),
  "other letter case": (text) =>
    text.replace("groq/m1", "Groq/m1").replace("routes", "Routes").replace("api_key", "API-Key"),
};

test("a file as people save it loads as the clean one does", async (t) => {
  const a = await provider(t, fails(500));
  for (const [name, vary] of Object.entries(VARIANTS)) {
    const gateway = await serve(t, vary(clean(a.url), a.url));
    assert.match(gateway.stdout, /Route main: groq\/m1 -> groq\/m2 -> groq\/m3/, name);
    assert.match((await gateway.chat({ text: "x".repeat(1 << 20) })).text, /1048576 bytes/, name);
    gateway.chat().catch(() => {});
    await until(() => /at least 2 s apart/.test(gateway.stderr), name);
    for (const { url, headers } of a.requests.splice(0))
      assert.deepEqual([url, headers.authorization], ["/v1/chat/completions", "Bearer secret-key"], name);
    gateway.child.kill("SIGINT");
  }
});

test("context_window sends an overflow on to a larger target only", async (t) => {
  const mocks = await Promise.all(
    [fails(400, "prompt is too long"), answers("b"), answers("c")].map((h) => provider(t, h)),
  );
  const sized = (provider, context_window) => ({ provider, model: "m", context_window });
  const routes = {
    main: [sized("a", "128k"), sized("b", 8000), sized("c", "1,000,000")],
    small: [sized("a", 9000), "b/m"],
  };
  const gateway = await serve(t, chain(mocks, { routes }));
  assert.equal((await gateway.chat()).trail, "a/m=context_overflow, b/m=skipped, c/m=ok");
  const reply = await gateway.chat({ model: "small" });
  assert.deepEqual([reply.status, reply.json.error.message], [400, "prompt is too long"]);
  assert.equal(mocks[1].count, 0);
});

test("bench settings apply by reason", async (t) => {
  const mocks = await Promise.all([fails(500), fails(429), answers("c")].map((h) => provider(t, h)));
  const gateway = await serve(
    t,
    chain(mocks, { bench: { server_error: { first: "7m", after: 1 }, rate_limit: { first: 0 } } }),
  );
  await gateway.chat();
  assert.equal((await gateway.chat()).trail, "a/m=skipped, b/m=rate_limit, c/m=ok");
  assert.match(gateway.stderr, /a\/m benched for 7 min/);
});
