// Each route: whether it serves, by whom, and why.
import { ago, counted, duration, element, having, sum } from "./dom.js";

export const TONES = ["bad", "warn", "good", "idle"]; // the worst first
const ROUTES_OPEN_WHEN_WELL = 3;
const STATES = {
  benched: ["bad", (wait) => `Benched, next try in ${wait}`],
  held_off: ["warn", (wait) => `Asked to wait, back in ${wait}`],
  probe_due: ["warn", () => "Will be tried when it is next needed"],
  probing: ["warn", () => "Being tried again"],
  paused: ["warn", (wait, seconds) => (seconds ? `Paused for ${wait} more` : "Paused until it is restored")],
  over_budget: ["bad", () => "Its provider's budget is spent"],
};

const isOut = ({ state }) => !["ready", "probe_due", "probing"].includes(state);
const titleOf = ({ name }) => (name === "*" ? "The route for any model" : `Route ${name}`);
const causeOf = ({ reason, status }) => `${reason}${status >= 300 ? ` (${status})` : ""}`;

const lastUseOf = ({ answered_ago_ms = Infinity, failed_ago_ms = Infinity }) =>
  Math.min(answered_ago_ms, failed_ago_ms, Number.MAX_VALUE);

// A pattern has no health of its own, so the model that it matched last stands for it.
export function withModels(route) {
  const targets = route.targets.map((target) => {
    const [last, ...models] = (target.models ?? []).toSorted((a, b) => lastUseOf(a) - lastUseOf(b));
    return last && target.state === "ready" ? { ...target, ...last, pattern: target.target, models } : target;
  });
  return { ...route, targets };
}

// With no bench, a target is only as good as its latest attempt.
function stateOf({ state, retry_in_s, answered_ago_ms = Infinity, failed_ago_ms = Infinity }) {
  if (state !== "ready") return [STATES[state][0], STATES[state][1](duration(retry_in_s * 1000), retry_in_s)];
  if (failed_ago_ms < answered_ago_ms) return ["warn", "Its latest attempt failed"];
  return answered_ago_ms < Infinity ? ["good", `Answered ${ago(answered_ago_ms)}`] : ["idle", "Not tried yet"];
}

function troubleOf(target) {
  const cause = target.reason ? `gave ${causeOf(target)}` : "was passed over";
  return `${target.target} ${{ paused: "is paused", over_budget: "is over its budget" }[target.state] ?? cause}`;
}

// A tone, what is so, and why. It is good only once a request has been served.
export function judge({ targets, tripped, silent, latest }) {
  const troubled = targets.filter((target) => target.state !== "ready" || stateOf(target)[0] === "warn");
  const why = troubled.map(troubleOf).join("; ");
  if (targets.every(isOut)) return ["bad", "no target can serve", why];
  if (tripped.length) return ["bad", `the breaker has tripped for ${tripped[0].client}`, why];
  if (silent) return ["bad", `${silent.target} has been silent for ${duration(silent.for_ms)}`, why];
  if (latest?.outcome === "rejected") return ["warn", `the latest request was rejected, ${ago(latest.ago_ms)}`, why];
  if (latest && latest.outcome !== "ok")
    return ["bad", `the latest request was not served, ${ago(latest.ago_ms)}`, why];
  if (latest?.fallback) return ["warn", `served by the fallback ${latest.target}`, why || troubleOf(targets[0])];
  if (targets.some(isOut)) return ["warn", `${counted(targets.filter(isOut).length, "target")} passed over`, why];
  return latest
    ? ["good", `served by ${latest.target}`, `The latest was ${ago(latest.ago_ms)}`]
    : ["idle", "no request yet"];
}

export const worstFirst = (routes) =>
  routes.toSorted((a, b) => TONES.indexOf(judge(a)[0]) - TONES.indexOf(judge(b)[0]));

export function headline(routes) {
  const [worst, ...rest] = worstFirst(routes);
  const [tone, what, why] = judge(worst);
  const others = rest.filter((route) => ["bad", "warn"].includes(judge(route)[0])).length;
  if (tone === "idle") return [tone, "No request yet", "Give an agent the settings below."];
  if (tone === "good") return [tone, "Requests are being served", `${titleOf(worst)}: ${what}.`];
  return [
    tone,
    `${titleOf(worst)}: ${what}`,
    `${why && `${why}. `}${others ? `${counted(others, "more route")} in trouble.` : ""}`,
  ];
}

function drawOrder(order, label, target) {
  return having(
    { "data-order": order, "data-target": target, "aria-label": `${label} ${target}` },
    element("button", label),
  );
}

function drawTarget(target, place, isAdmin) {
  const [tone, state] = stateOf(target);
  const name = target.pattern ?? target.target;
  const keys = target.keys.length > 1 ? target.keys : [];
  const failures = sum(Object.values(target.attempts)) - target.attempts.ok;
  const isBenched = [target, ...keys, ...(target.models ?? [])].some(({ state }) => state !== "ready");
  const line = (...parts) => element("p.quiet", parts);
  const card = element(
    `li.target.${tone}`,
    element("h3", `${place + 1}. ${name}`),
    target.pattern && line(`Last as ${target.target}`),
    element("p.state", state),
    target.reason &&
      element(
        tone === "good" ? "p.quiet" : "p",
        element("b", causeOf(target)),
        "failed_ago_ms" in target && ` ${ago(target.failed_ago_ms)}`,
        target.message && element("span.words", target.message),
      ),
    keys.map((key) => line(`Key ${key.position}: `, key.reason ? `${stateOf(key)[1]}, ${causeOf(key)}` : "no fault")),
    (target.models ?? []).filter(isOut).map((model) => line(`${troubleOf(model)}. ${stateOf(model)[1]}`)),
    (target.repairs ?? []).map((repair) => line(`A repair ${repair}`)),
    element(
      "div.row.foot",
      line(
        `${target.attempts.ok} ok · ${failures} failed`,
        target.in_flight > 0 && ` · ${target.in_flight} in flight`,
        "latency_ms" in target && ` · starts in ${duration(target.latency_ms)}`,
        target.weight && ` · weight ${target.weight}`,
      ),
      isAdmin &&
        target.state !== "over_budget" &&
        (isBenched ? drawOrder("reset", "Restore", name) : drawOrder("pause", "Pause", name)),
    ),
  );
  return having({ "data-key": place }, card);
}

// `toggled` has the routes that the reader has opened or closed.
export function drawRoutes({ routes, admin }, toggled) {
  return worstFirst(routes).map((route) => {
    const [tone, what] = judge(route);
    const isOpen =
      toggled.get(route.name) ?? (routes.length <= ROUTES_OPEN_WHEN_WELL || ["bad", "warn"].includes(tone));
    const served = `${route.requests.ok} of ${counted(sum(Object.values(route.requests)), "request")} served`;
    const drawCaller = ({ client, session, retry_in_s }) =>
      element(
        "p.note.bad",
        `Breaker tripped for ${client}${session ? `, conversation ${session}` : ""}: no fallbacks for ${duration(retry_in_s * 1000)}`,
      );
    const section = element(
      `section.route.${tone}`,
      element(
        "div.row",
        element(
          "h2",
          having({ "data-route": route.name, "aria-expanded": isOpen }, element("button.plain", titleOf(route))),
        ),
        element("p.state", what),
        element("p.quiet", served, route.served_by_fallback > 0 && `, ${route.served_by_fallback} by a fallback`),
      ),
      route.tripped.map(drawCaller),
      isOpen &&
        element(
          "ol.chain",
          route.targets.map((target, place) => drawTarget(target, place, admin)),
        ),
    );
    return having({ "data-key": route.name }, section);
  });
}
