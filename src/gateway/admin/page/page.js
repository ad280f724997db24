// Asks the gateway every second, draws what it says, and carries out the reader's orders.
import { clock, counted, duration, element, find, having, say, update } from "./dom.js";
import { drawRequests } from "./requests.js";
import { drawRoutes, headline, withModels } from "./routes.js";
import { drawUsage } from "./usage.js";

const POLL_MS = 1000;
const USAGE_MS = 5000;
const PAGE_OF_REQUESTS = 12;
const EVENT_TONES = { recovery: "good", bench: "bad", failure: "bad", error: "bad", trip: "bad", notice: "idle" };

const view = { toggled: new Map(), limit: PAGE_OF_REQUESTS, usageAt: 0, round: 0 };

async function ask(path, body) {
  const key = sessionStorage.getItem("key");
  const reply = await fetch(path, {
    headers: key ? { "x-api-key": key } : {},
    signal: AbortSignal.timeout(5 * POLL_MS),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  });
  return { code: reply.status, ...(await reply.json()) };
}

function announce(tone, verdict, why = "") {
  find("#banner").className = tone;
  say("#verdict", verdict);
  say("#why", why);
}

function drawSettings({ routes }) {
  const base = new URL(".", location).href.slice(0, -1);
  const names = routes.slice(0, 8).map(({ name }) => (name === "*" ? "any name" : name));
  return [
    ["OpenAI's clients", `OPENAI_BASE_URL=${base}/v1`],
    ["Anthropic's", `ANTHROPIC_BASE_URL=${base}`],
    ["Gemini's", `GOOGLE_GEMINI_BASE_URL=${base}`],
    ["Model", names.join(", ")],
    ["Key", sessionStorage.getItem("key") ? "one from this gateway's clients" : "any text"],
  ].flatMap(([name, value]) => [element("span.quiet", name), element("code", value)]);
}

function drawNotes({ history, limits, cluster }) {
  const lost = history.unrecorded ? ` ${counted(history.unrecorded, "request")} could not be recorded.` : "";
  return [
    (history.problem || lost) &&
      element("p.note.bad", history.problem && `The history cannot be written: ${history.problem}.`, lost),
    cluster &&
      (cluster.connected
        ? element(
            "p.note.good",
            `Cluster ${cluster.name}: ${cluster.members.map(({ name, self }) => (self ? `${name} (this one)` : name)).join(", ")}`,
          )
        : element("p.note.warn", `Cluster ${cluster.name}: this instance carries on alone (${cluster.problem}).`)),
    ...limits
      .filter(({ queued }) => queued)
      .map(({ provider, client, queued }) =>
        element("p.note.warn", `${provider ?? client} is at a limit, with ${queued} waiting.`),
      ),
  ];
}

function drawEvent({ time, event, message }) {
  const parts = [element("time.quiet", clock(time)), element("span.state", event), element("span", message)];
  return having({ "data-key": time + message }, element(`li.${EVENT_TONES[event] ?? "warn"}`, parts));
}

function draw(status) {
  const [tone, ...words] = headline(status.routes);
  announce(tone, ...words);
  if (view.isNew !== (tone === "idle")) find("#connect").open = view.isNew = tone === "idle";
  const mib = (bytes) => +(bytes / 2 ** 20).toFixed(1);
  say(
    "#vitals",
    `${status.in_flight} in flight · ${mib(status.bytes_held)} of ${mib(status.bytes_limit)} MiB · up ${duration(status.uptime_s * 1000)}`,
  );
  update(find("#notes"), drawNotes(status));
  update(find("#settings"), drawSettings(status));
  update(find("#routes"), drawRoutes(status, view.toggled));
  const events = status.events.slice(-12).reverse().map(drawEvent);
  update(find("#events"), events.length ? events : [element("p.quiet", "None yet.")]);
}

async function drawHistory(status, isCurrent) {
  const id = location.hash.slice(1);
  const isUsageDue = Date.now() - view.usageAt > USAGE_MS;
  const [list, one, hours] = await Promise.all([
    ask(`requests?limit=${view.limit}${find("#failed").checked ? "&failed" : ""}`),
    id && ask(`requests/${encodeURIComponent(id)}`),
    isUsageDue && ask("usage?by=hour"),
  ]);
  if (!isCurrent()) return;
  const problem = [list, one].find(({ code }) => code > 200)?.error.message;
  update(find("#requests"), [
    problem && element("p.note.bad", problem),
    ...drawRequests(list.requests ?? [], one.steps && one),
  ]);
  find("#more").hidden = list.requests?.length !== view.limit;
  if (!isUsageDue) return;
  view.usageAt = Date.now();
  update(find("#usage"), hours.usage ? drawUsage(hours.usage, status) : [element("p.note.bad", hours.error.message)]);
}

function askForKey() {
  if (sessionStorage.getItem("key")) announce("bad", "That key was not accepted");
  else if (find("#sign-in").hidden) announce("idle", "Sign in to see this gateway");
  sessionStorage.removeItem("key");
  for (const part of ["#vitals", "#notes", "#settings", "#routes", "#requests", "#usage", "#events"])
    update(find(part), []);
}

// A later call takes over from an earlier one.
async function poll() {
  const round = ++view.round;
  const isCurrent = () => round === view.round;
  try {
    const status = await ask("status");
    if (!isCurrent()) return;
    const isRefused = status.code === 401;
    status.routes &&= status.routes.map(withModels);
    if (isRefused) askForKey();
    else draw(status);
    view.heardAt = Date.now();
    find("#sign-in").hidden = !isRefused;
    find("#sign-out").hidden = !sessionStorage.getItem("key");
    Object.assign(find("main"), { hidden: isRefused, className: "" });
    if (!isRefused) await drawHistory(status, isCurrent);
  } catch {
    if (!isCurrent()) return;
    find("main").className = "stale";
    find("#sign-in").hidden = true;
    announce(
      "bad",
      "The gateway does not answer",
      `Still trying.${view.heardAt ? ` What is below is from ${clock(view.heardAt)}.` : ""}`,
    );
  }
  setTimeout(() => isCurrent() && poll(), POLL_MS);
}

async function obey({ id, dataset: { order, target, route, request }, ariaExpanded }) {
  if (id === "sign-out") sessionStorage.removeItem("key");
  if (id === "more") view.limit = Math.min(view.limit * 4, 1000);
  if (route) view.toggled.set(route, ariaExpanded !== "true");
  if (request) history.replaceState(null, "", ariaExpanded === "true" ? "#" : `#${request}`);
  if (order) {
    const { error } = await ask(order, { target }).catch(() => ({ error: { message: "the gateway does not answer" } }));
    find("#refusal").hidden = !error;
    say("#refusal", `${target} is as it was: ${error?.message}`);
  }
  poll();
}

addEventListener("click", ({ target }) => {
  const control = target.closest("button, #failed");
  if (control && !control.closest("#sign-in")) obey(control);
});
addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.id === "search") history.replaceState(null, "", `#${find("#wanted").value.trim().toLowerCase()}`);
  else sessionStorage.setItem("key", find("#key").value.replace(/[^!-~]/g, ""));
  find("#key").value = "";
  view.usageAt = 0;
  poll();
});
poll();
