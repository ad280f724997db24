// Draws /status every second. Text reaches the page only as text nodes.
const POLL_MS = 1000;
const SPANS_S = [30, 60, 120, 300, 900, 3600];
const REJECTIONS = ["bad_request", "payload_too_large", "context_overflow", "content_policy"];
const STATES = {
  ready: ["good", () => "Ready"],
  benched: ["bad", (wait) => `Benched, next try in ${wait}`],
  held_off: ["warn", (wait) => `Asked to wait, back in ${wait}`],
  probe_due: ["warn", () => "The next request is its probe"],
  probing: ["warn", () => "Being probed"],
};
const EVENT_TONES = { recovery: "good", bench: "bad", failure: "bad", error: "bad", trip: "trip", notice: "quiet" };

const find = (selector) => document.querySelector(selector);
const sum = (counts) => Object.values(counts).reduce((total, count) => total + count, 0);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

// What has not changed stays in place, so that its text can be selected.
function update(parent, children) {
  if (parent.childNodes.length !== children.length) return parent.replaceChildren(...children);
  [...parent.childNodes].forEach((old, i) => {
    const fresh = children[i];
    if (old.isEqualNode(fresh)) return;
    if (old.cloneNode().isEqualNode(fresh.cloneNode())) update(old, [...fresh.childNodes]);
    else old.replaceWith(fresh);
  });
}

function duration(seconds) {
  const [large, size, small, unit] = seconds < 3600 ? ["min", 60, "s", 1] : ["h", 3600, "min", 60];
  const rest = Math.floor((seconds % size) / unit);
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / size)} ${large}${rest ? ` ${rest} ${small}` : ""}`;
}

function stateOf({ state, retry_in_s }) {
  const [tone, describe] = STATES[state];
  return { tone, text: describe(duration(retry_in_s)) };
}

function drawTarget(target, place) {
  const { tone, text } = stateOf(target);
  const ready = target.state === "ready";
  const cause = `${ready ? "Last failure: " : ""}${target.reason}${target.status >= 300 ? ` (${target.status})` : ""}`;
  const keys = target.keys.length > 1 ? target.keys : [];
  const latency = "latency_ms" in target ? ` · ${target.latency_ms} ms to first token` : "";
  return element(
    "li",
    `target ${tone}`,
    element("h3", "", `${place + 1}. ${target.target}`),
    element("p", "state", text),
    target.reason && element("p", ready ? "words quiet" : "words", element("b", "", cause), " ", target.message),
    ...keys.map((key) =>
      element("p", "quiet", `Key ${key.position}: ${stateOf(key).text}`, key.reason && ` (${key.reason})`),
    ),
    element(
      "p",
      "counts quiet",
      `${target.attempts.ok} ok · ${sum(target.attempts) - target.attempts.ok} failed${latency}`,
    ),
  );
}

function drawRoute({ name, requests, activations, targets, tripped }) {
  const counts = `${requests.ok} of ${counted(sum(requests), "request")} served · ${counted(activations, "fallback")}`;
  const drawCaller = ({ client, session, retry_in_s }) =>
    element(
      "p",
      "tripped",
      `Breaker tripped for ${client}${session ? `, session ${session}` : ""}: no fallbacks for ${duration(retry_in_s)}`,
    );
  return element(
    "section",
    "",
    element(
      "div",
      "heading",
      element("h2", "", name === "*" ? "Any model" : `Route ${name}`),
      element("p", "quiet", counts),
    ),
    element("ol", "chain", ...targets.map(drawTarget)),
    ...tripped.map(drawCaller),
  );
}

function drawMark({ ago_ms, took_ms, outcome, route }, spanMs) {
  const mark = element("i", { ok: "good", trip: "trip" }[outcome] ?? (REJECTIONS.includes(outcome) ? "warn" : "bad"));
  mark.title = `${outcome} on route ${route}`;
  mark.style.right = `${(100 * ago_ms) / spanMs}%`;
  mark.style.width = `${(100 * took_ms) / spanMs}%`;
  return mark;
}

function drawTimeline({ timeline, routes }) {
  const span = SPANS_S.find((seconds) => seconds * 1000 > (timeline[0]?.ago_ms ?? 0)) ?? SPANS_S.at(-1);
  const labels = new Set(routes.flatMap(({ targets }) => targets.map(({ target }) => target)));
  const drawLane = (label) => [
    element("span", "quiet", label ?? "breaker"),
    element(
      "div",
      "lane",
      ...timeline.filter(({ target }) => target === label).map((mark) => drawMark(mark, span * 1000)),
    ),
  ];
  const axis = element("div", "axis quiet", element("span", "", `${duration(span)} ago`), element("span", "", "now"));
  return [...[...labels, undefined].flatMap(drawLane), axis];
}

function drawEvent({ time, event, message }) {
  const clock = element("time", "quiet", new Date(time).toLocaleTimeString([], { hour12: false }));
  return element(
    "li",
    EVENT_TONES[event] ?? "warn",
    clock,
    element("span", "state", event),
    element("span", "", message),
  );
}

function announce(tone, text) {
  const verdict = find("#verdict");
  verdict.className = tone;
  if (verdict.textContent !== text) verdict.textContent = text;
}

function draw(status) {
  const isOut = ({ state }) => state !== "ready" && state !== "probe_due";
  const down = status.routes.filter(({ targets }) => targets.every(isOut)).length;
  const out = new Set(status.routes.flatMap(({ targets }) => targets.filter(isOut).map(({ target }) => target))).size;
  if (down) announce("bad", `No target is ready on ${counted(down, "route")}`);
  else announce(out ? "warn" : "good", out ? `${counted(out, "target")} passed over` : "Every target takes requests");
  const mib = (bytes) => +(bytes / 2 ** 20).toFixed(1);
  find("#vitals").textContent =
    `${status.in_flight} in flight · ${mib(status.bytes_held)} of ${mib(status.bytes_limit)} MiB held · up ${duration(status.uptime_s)}`;
  update(find("#routes"), status.routes.map(drawRoute));
  update(find("#timeline"), drawTimeline(status));
  const events = status.events.slice(-20).reverse().map(drawEvent);
  update(find("#events"), events.length ? events : [element("p", "quiet", "None yet.")]);
}

async function poll() {
  const key = sessionStorage.getItem("key");
  try {
    const headers = key ? { "x-api-key": key } : {};
    const reply = await fetch("status", { headers, signal: AbortSignal.timeout(5 * POLL_MS) });
    const refused = reply.status === 401;
    find("#sign-in").hidden = !refused;
    find("main").hidden = refused;
    if (refused) return announce("warn", key ? "That key was not accepted" : "A key is needed");
    draw(await reply.json());
    find("main").className = "";
  } catch {
    find("main").className = "stale";
    announce("bad", "The gateway does not answer; still trying");
  }
  setTimeout(poll, POLL_MS);
}

find("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  find("#sign-in").hidden = true;
  sessionStorage.setItem("key", find("#key").value.replace(/[^!-~]/g, ""));
  poll();
});
poll();
