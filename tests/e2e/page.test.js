// The live page in Chromium, in each of its states.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openPage } from "../support/browser.js";
import { chain, serve, until } from "../support/gateway.js";
import { scratch } from "../support/paths.js";
import { answers, fails, hangs, provider } from "../support/provider.js";

const MARKUP = `<img src=x onerror="document.title='run'"><script>document.title='run'</script>${"long".repeat(20)}`;
const mocksOf = (t, ...handlers) => Promise.all(handlers.map((handler) => provider(t, handler)));

async function assertHeadline(page, tone, words) {
  await page.getByRole("status").filter({ hasText: words }).waitFor();
  assert.equal(await page.locator("#banner").getAttribute("class"), tone);
}

test("new, well, failed over, restored, paused and out of contact", async (t) => {
  const mocks = await mocksOf(t, answers("hello"), answers("hello"));
  const price = { input: 1000, output: 1000 };
  const gateway = await serve(t, chain(mocks, { routes: { main: ["a/m", { provider: "b", model: "m", price }] } }));
  const { page, problems, urls } = await openPage(t, gateway.url);
  await assertHeadline(page, "idle", "No request yet");
  assert.ok(await page.getByText(`OPENAI_BASE_URL=${gateway.url}/v1`).isVisible());
  assert.ok(await page.getByText("main", { exact: true }).isVisible());

  await gateway.chat();
  await assertHeadline(page, "good", "Requests are being served");
  assert.match(await page.locator("#why").textContent(), /served by a\/m/);

  mocks[0].handler = fails(402, "No credit left");
  for (let i = 0; i < 3; i++) await gateway.chat();
  await page.reload();
  await assertHeadline(page, "warn", "Route main: served by the fallback b/m");
  assert.match(await page.locator("#why").textContent(), /a\/m gave billing \(402\)/);
  await page.getByText("4 of 4 requests served, 3 by a fallback").waitFor();
  await page.getByText("Fallbacks served 3 requests, which cost 0.03.").waitFor();
  assert.equal(await page.locator(".bars i").count(), 3);

  await page.locator(".request").nth(2).press("Enter");
  await page.locator(".steps").waitFor();
  assert.match(await page.locator(".steps").textContent(), /a\/m billing \(402\)No credit left.*b\/m answered/);

  mocks[0].handler = answers("hello");
  await page.getByRole("button", { name: "Restore a/m" }).press("Enter");
  await page.getByRole("button", { name: "Pause a/m" }).waitFor();
  assert.equal((await gateway.chat()).trail, "a/m=ok");
  await page.keyboard.press("Enter"); // the button has kept the focus
  await page.getByText("Paused until it is restored").waitFor();
  assert.equal((await gateway.chat()).headers["x-spillway-target"], "b/m");
  await assertHeadline(page, "warn", "served by the fallback b/m");
  assert.match(await page.locator("#why").textContent(), /a\/m is paused/);

  assert.deepEqual([problems, urls.filter((url) => !url.startsWith(`${gateway.url}/`))], [[], []]);
  await gateway.stop();
  await assertHeadline(page, "bad", "The gateway does not answer");
});

test("tripped, among many routes: text stays text and stays selected, on a phone and in the dark", async (t) => {
  const mocks = await mocksOf(t, fails(402, MARKUP), fails(429), fails(400), answers("hello"));
  const quiet = Array.from({ length: 9 }, (_, i) => [`quiet${i}`, ["d/1", "d/2", "d/3", "d/4", "d/5", "d/6"]]);
  const gateway = await serve(
    t,
    chain(mocks, { routes: { ...Object.fromEntries(quiet), main: ["a/m", "b/m", "c/m"] } }),
  );
  const { page, problems } = await openPage(t, gateway.url);
  await gateway.chat({ model: "quiet0" });
  for (let i = 0; i < 5; i++) await gateway.chat();
  await assertHeadline(page, "bad", "Route main: the breaker has tripped for 127.0.0.1");
  assert.equal(await page.locator(".route h2").first().textContent(), "Route main");
  assert.deepEqual(await page.locator(".target h3").allTextContents(), ["1. a/m", "2. b/m", "3. c/m"]);
  assert.ok((await page.locator(".target").first().textContent()).includes(MARKUP));

  await page.locator("#events li > :last-child").first().selectText();
  const selection = () => page.evaluate("getSelection().toString()");
  const selected = await selection();
  await gateway.chat({ model: "<b>nowhere</b>" });
  await page.locator("#events").getByText("<b>nowhere</b>").waitFor();
  assert.ok(selected.length > 10 && selected === (await selection()));

  assert.deepEqual([await page.title(), await page.locator("img").count(), problems], ["Spillway", 0, []]);
  assert.match(
    (await gateway.get("/")).headers["content-security-policy"],
    /^default-src 'none'; script-src 'nonce-\w{32}';/,
  );
  await page.setViewportSize({ width: 320, height: 640 });
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 320);
  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
});

test("a pattern shows the model that it matched last", async (t) => {
  const mocks = await mocksOf(t, answers("hello"), answers("hello"));
  const gateway = await serve(t, chain(mocks, { routes: { "*": ["a/*", "b/m"] } }));
  const { page } = await openPage(t, gateway.url);
  await gateway.chat({ model: "small" });
  await page.locator(".target.good", { hasText: "Last as a/small" }).waitFor();
  mocks[0].handler = fails(402, "No credit left");
  await gateway.chat({ model: "large" });
  await assertHeadline(page, "warn", "served by the fallback b/m");
  assert.match(await page.locator("#why").textContent(), /a\/large gave billing/);
  await page.getByRole("button", { name: "Restore a/*" }).click();
  await page.getByRole("button", { name: "Pause a/*" }).waitFor();
});

test("hanging, and then refusing connections; a request is found by its id", async (t) => {
  const [mock] = await mocksOf(t, hangs);
  const gateway = await serve(t, chain([mock], { timeouts: { patience: "200ms" } }));
  const { page } = await openPage(t, gateway.url);
  const pending = gateway.chat({ stream: true });
  await until(() => mock.count);
  await assertHeadline(page, "bad", "a/m has been silent for");
  await page.locator(".request", { hasText: "in flight" }).click();
  await page.getByText("under way").waitFor();

  mock.server.close().closeAllConnections();
  const id = (await pending).headers["x-spillway-request-id"];
  for (let i = 0; i < 15; i++) await gateway.chat({ model: "nowhere" });
  await page.goto(gateway.url);
  await assertHeadline(page, "bad", /no target can serve|was not served|breaker has tripped/);
  await page.getByLabel("A request's id").fill(` ${id.toUpperCase()}`);
  await page.keyboard.press("Enter");
  await page.locator(".steps").getByText("a/m network").first().waitFor();
});

test("signed out: nothing shows without a key, a wrong one is forgotten, and only an admin may pause", async (t) => {
  const file = join(scratch(), "history.db");
  writeFileSync(file, "These are somebody's notes, and no database.");
  const clients = { phone: "phone-key", owner: { key: "owner-key", admin: true } };
  const gateway = await serve(t, chain(await mocksOf(t, answers("hello")), { clients, history: { file } }));
  const { page } = await openPage(t, gateway.url);
  const signIn = async (key, result) => {
    await page.getByLabel("A key").fill(key);
    assert.equal(await page.locator(".target").count(), 0);
    await page.keyboard.press("Enter");
    await page.getByText(result).waitFor();
  };
  await assertHeadline(page, "idle", "Sign in");
  await signIn("wrong", "That key was not accepted");
  assert.equal(await page.evaluate("sessionStorage.length"), 0);
  await signIn("phone-key ", "1. a/m");
  await page.reload();
  await page.locator("#notes").getByText("The history cannot be written: file is not a database").waitFor();
  assert.equal(await page.getByRole("button", { name: "Pause" }).count(), 0);
  await page.getByRole("button", { name: "Sign out" }).click();
  await signIn("owner-key", "1. a/m");
  assert.equal(await page.getByRole("button", { name: "Pause" }).count(), 1);
});
