// Costs, budgets and notices.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { asking, dialects, NAMES, saying, sdks, strictProvider } from "../support/dialects/index.js";
import { chain, configFile, run, runSync, serve, until } from "../support/gateway.js";
import { scratch } from "../support/paths.js";
import { answers, fails, hangs, provider, replies } from "../support/provider.js";

const PRICE = { input: 3, cached: 0.3, cache_write: 3.75, output: 15 };
const CENT = { input: 1000, output: 1000 }; // for the 10 tokens of the plain mock
const priced = (name, price) => ({ provider: name, model: "m", price });
const latest = async (gateway) => (await gateway.get("/requests?limit=1")).json.requests[0];
const history = () => ({ file: join(scratch(), "history.db") });
const told = (hook) => hook.requests.map(({ json }) => json);

for (const target of NAMES)
  test(`a ${target} answer costs what its prices say, for every client, whole and streamed`, async (t) => {
    const mock = await strictProvider(t, target, () =>
      saying({ text: "hi", usage: { input: 12_000, cached: 10_000, output: 400 } }),
    );
    const gateway = await serve(t, chain([mock], { routes: { main: [priced("a", PRICE)] } }));
    for (const client of NAMES)
      for (const streamed of [false, true]) {
        await dialects[client].ask(sdks(gateway), { model: "main", ...dialects[client].write(asking()) }, streamed);
        const { input, cached, output, cost } = await latest(gateway);
        // 2,000 at 3, 10,000 at 0.3 and 400 at 15
        assert.deepEqual([input, cached, output, cost], [12_000, 10_000, 400, 0.015]);
      }
  });

test("tokens written to a cache have their own price", async (t) => {
  const usage = {
    input_tokens: 100,
    cache_read_input_tokens: 1000,
    cache_creation_input_tokens: 2000,
    output_tokens: 10,
  };
  const message = {
    type: "message",
    role: "assistant",
    content: [{ type: "text", text: "hi" }],
    stop_reason: "end_turn",
    usage,
  };
  const gateway = await serve(
    t,
    chain([await provider(t, replies(200, message), { dialect: "messages" })], {
      routes: { main: [priced("a", PRICE)] },
    }),
  );
  await gateway.chat();
  assert.equal((await latest(gateway)).cost, 0.00825); // 300 + 300 + 7,500 + 150 millionths
});

test("a Chat stream's usage is asked for only where it has a price, and is kept from the client", async (t) => {
  const mock = await strictProvider(t, "chat", () => saying({ text: "hello there" }));
  const gateway = await serve(t, chain([mock], { routes: { free: ["a/f"], main: [priced("a", CENT)] } }));
  const free = await gateway.chat({ model: "free", stream: true });
  assert.deepEqual([mock.requests[0].json.stream_options, (await latest(gateway)).input], [undefined, null]);
  assert.equal((await gateway.chat({ stream: true })).text, free.text);
  assert.equal((await latest(gateway)).cost, 0.129);
  assert.match(
    (await run(["usage", "--url", gateway.url])).stdout,
    /a\/f +1 +0 +0 +0 +0 +-\n[^]*2 requests cost 0.1290[^]*cost of 1 is unknown/,
  );
});

test("a provider over its budget is passed over, with two notices, and a restart forgets nothing", async (t) => {
  const hook = await provider(t, replies(200, "ok"));
  const mocks = [await provider(t, answers("a"), { budget: { daily: 0.095 } }), await provider(t, answers("b"))];
  const config = chain(mocks, {
    routes: { main: [priced("a", CENT), priced("b", CENT)] },
    history: history(),
    notify: [{ url: hook.url }],
  });
  for (const requests of [6, 7, 1]) {
    const gateway = await serve(t, config);
    for (let i = 0; i < requests; i++) assert.equal((await gateway.chat()).status, 200);
    if (requests === 7) await until(() => hook.count === 2);
    if (requests === 1)
      assert.match(
        (await run(["usage", "--url", gateway.url])).stdout,
        /14 requests cost 0.1400. Fallbacks served 4 of them, for 0.0400/,
      );
    await gateway.stop();
  }
  assert.deepEqual(
    mocks.map(({ count }) => count),
    [10, 4],
  );
  assert.deepEqual(
    told(hook).map(({ event, text }) => [event, text.match(/a has spent (\S+) of its daily budget/)[1]]),
    [
      ["budget", "0.08"],
      ["budget", "0.1"],
    ],
  );
});

test("a client over its budget gets 429, and others are served", async (t) => {
  const clients = { intern: { key: "intern-key", budget: { monthly: 0.015 } }, boss: "boss-key" };
  const gateway = await serve(
    t,
    chain([await provider(t, answers("a"))], { routes: { main: [priced("a", CENT)] }, history: history(), clients }),
  );
  const replies = [];
  for (const who of ["intern", "intern", "intern", "boss"])
    replies.push(await gateway.chat({}, { "x-api-key": `${who}-key` }));
  assert.deepEqual(
    replies.map(({ status }) => status),
    [200, 200, 429, 200],
  );
  assert.deepEqual([replies[2].json.error.code, replies[2].headers["x-should-retry"]], ["budget_exceeded", "false"]);
});

test("bad prices, budgets and receivers are named", () => {
  const config = (settings, price, rest) => ({
    providers: { a: { base_url: "http://127.0.0.1:9/v1", ...settings } },
    routes: { main: [priced("a", price)] },
    ...rest,
  });
  for (const [given, words] of [
    [config({ budget: { daily: 5 } }, CENT), /a budget needs a file/],
    [config({ budget: { daily: 5 } }, undefined, { history: history() }), /a\/m has none/],
    [
      config({}, undefined, { history: history(), clients: { me: { key: "k", budget: { daily: 1 } } } }),
      /a\/m has none/,
    ],
    [config({}, { input: "$3", output: 1 }), /no currency/],
    [config({}, { input: -1, output: 1 }), /not an amount/],
    [config({}, { input: 1 }), /needs input and output/],
    [config({}, CENT, { notify: [{ command: ["true"], events: ["benhc"] }] }), /bench/],
    [config({}, CENT, { notify: [{ url: "hooks.example/secret-path" }] }), /must start with https/],
  ]) {
    const { status, stderr } = runSync(["check", "-c", configFile(given)]);
    assert.ok(status && words.test(stderr) && !stderr.includes("secret-path"), stderr);
  }
});

test("an outage is a few notices, in inert words, by webhook and by command", async (t) => {
  const hook = await provider(t, replies(200, "ok"));
  const mock = await provider(t, fails(500, "<!channel> @everyone [see](https://example.com)"));
  const file = join(scratch(), "told");
  const notify = [{ url: hook.url }, { command: ["tee", "-a", file], events: ["recovery"] }];
  const gateway = await serve(t, chain([mock], { notify, bench: { server_error: { first: "50ms", max: "50ms" } } }));
  for (let i = 0; i < 30; i++) await gateway.chat({}, { "x-session-id": `s${i}` });
  mock.handler = answers("hi");
  await until(async () => (await gateway.chat()).status === 200);
  await until(() => hook.count >= 3 && existsSync(file) && readFileSync(file, "utf8"));
  assert.deepEqual(
    told(hook)
      .map(({ event }) => event)
      .sort(),
    ["bench", "exhausted", "recovery"],
  );
  const { text, content } = told(hook).find(({ event }) => event === "bench");
  assert.match(text, /^Spillway: a\/m gave server_error \(500: .*everyone/);
  assert.ok(text === content && !/<!|@everyone|\]\(/.test(text));
  assert.equal(JSON.parse(readFileSync(file, "utf8")).text, "Spillway: a/m works again.");
});

test("a receiver that hangs delays nothing, one that fails is tried again, and no URL is shown", async (t) => {
  const [dead, flaky] = [await provider(t, hangs), await provider(t, fails(500))];
  const notify = [
    { url: `${dead.url}/secret-path` },
    { url: `${flaky.url}/secret-path` },
    { command: ["sleep", "60"] },
  ];
  const config = chain([await provider(t, fails(402)), await provider(t, answers("b"))], { notify });
  const gateway = await serve(t, config);
  assert.equal((await gateway.chat()).status, 200);
  await until(() => flaky.count === 2 && dead.count === 1);
  assert.match(told(flaky)[1].text, /Top up the account/);

  const check = () => run(["check", "--notify", "-c", configFile({ ...config, notify: [notify[1]] })]);
  const failed = await check();
  assert.ok(failed.status === 1 && /item 1 .* answered 500/.test(failed.stderr), failed.stderr);
  flaky.handler = replies(204, "");
  assert.equal((await check()).status, 0);
  assert.ok(told(flaky).some(({ event }) => event === "test"));
  assert.doesNotMatch(
    failed.stdout + failed.stderr + gateway.stderr + (await gateway.get("/status")).text,
    /secret-path/,
  );
});
