import assert from "node:assert/strict";
import { test } from "node:test";
import { openPage } from "../support/browser.js";
import { chain, serve } from "../support/gateway.js";
import { answers, fails, provider } from "../support/provider.js";

const MARKUP = `<img src=x onerror="document.title='run'"><script>document.title='run'</script>${"long".repeat(40)}`;

test("the page follows a storm live, keeps providers' text as text, and asks for nothing outside", async (t) => {
  const mocks = await Promise.all([fails(402, MARKUP), fails(429), fails(400)].map((handler) => provider(t, handler)));
  const gateway = await serve(t, chain(mocks));
  const { page, problems, urls } = await openPage(t, gateway.url);
  await page.getByText("Every target takes requests").waitFor();
  for (let i = 0; i < 5; i++) await gateway.chat();
  await page.getByText("Breaker tripped for 127.0.0.1").waitFor();
  assert.deepEqual(await page.locator(".target h3").allTextContents(), ["1. a/m", "2. b/m", "3. c/m"]);
  assert.ok((await page.locator(".target").first().textContent()).includes(MARKUP));
  assert.ok((await page.locator(".lane .bad").count()) >= 2 && (await page.locator(".lane .trip").count()) >= 1);
  const countdown = await page.getByText("Benched, next try in").first().textContent();
  await page.getByText(countdown, { exact: true }).waitFor({ state: "detached" });
  assert.deepEqual([await page.title(), await page.locator("img").count(), problems], ["Spillway", 0, []]);
  assert.deepEqual(new Set(urls), new Set([`${gateway.url}/`, `${gateway.url}/status`]));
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

  await gateway.stop();
  await page.getByText("The gateway does not answer").waitFor();
});

test("with clients, the page asks for a key and shows nothing without one", async (t) => {
  const gateway = await serve(t, chain([await provider(t, answers("hello"))], { clients: { phone: "phone-key" } }));
  const { page } = await openPage(t, gateway.url);
  for (const [key, result] of [
    ["wrong", "That key was not accepted"],
    ["phone-key ", "1. a/m"],
  ]) {
    assert.equal(await page.locator(".target").count(), 0);
    await page.getByLabel("A key").fill(key);
    await page.getByRole("button").click();
    await page.getByText(result).waitFor();
  }
  await page.reload();
  await page.getByText("1. a/m").waitFor();
});
