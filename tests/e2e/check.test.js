import assert from "node:assert/strict";
import { test } from "node:test";
import { saying, strictProvider } from "../support/dialects/index.js";
import { chain, configFile, run } from "../support/gateway.js";
import { fails, provider, replies } from "../support/provider.js";

test("check prints the resolved chains without their keys, or exits 1 on a mistake", async () => {
  const file = configFile(
    "providers: {spare: {preset: mistral, api_key: [secret1, secret2]}}\nroutes: {main: [Groq/m, spare/m]}",
  );
  const good = await run(["check", "-c", file], { GROQ_API_KEY: "secret3" });
  assert.equal(good.status, 0);
  assert.match(good.stdout, /1\. groq\/m +https:\/\/api\.groq\.com\/openai\/v1 +chat\+responses +1 key/);
  assert.match(good.stdout, /2\. spare\/m +https:\/\/api\.mistral\.ai\/v1 +chat +2 keys.*nine_char_call_ids/);
  assert.doesNotMatch(good.stdout, /secret/);
  const bad = await run(["check", "-c", file]);
  assert.deepEqual([bad.status, bad.stdout], [1, ""]);
  assert.match(bad.stderr, /:2:17: .*GROQ_API_KEY/);
});

test("--probe sends each target one tiny request in its own dialect, and prints its reason and latency", async (t) => {
  const mocks = [
    await strictProvider(t, "messages", () => saying({ text: "OK" })),
    await strictProvider(t, "responses", () => saying({ text: "OK" })),
    await provider(t, replies(200, { data: [{ embedding: [1] }] })),
    await provider(t, fails(500, "It broke")),
    await provider(t, fails(400, "No such field")),
  ];
  const working = ["a/m", "b/m", "c/embedder"];
  const probe = (routes) => run(["check", "--probe", "-c", configFile(chain(mocks, { routes }))]);
  const { status, stdout } = await probe({ one: working, two: ["a/m", "d/m", "e/m"] });
  assert.equal(status, 1);
  assert.match(
    stdout,
    /a\/m +ok +[\d.]+ m?s\n +b\/m +ok .*\n +c\/embedder +ok .*\n +d\/m +server_error .* It broke\n +e\/m +bad_request .* No such field\n$/,
  );
  assert.deepEqual(
    mocks.map((mock) => mock.count),
    [1, 1, 1, 1, 1],
  );
  assert.equal(mocks[0].prompts[0].limit, 16);
  assert.equal((await probe({ one: working })).status, 0);
});
