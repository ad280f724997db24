// The list of requests, and one of them as a timeline.
import { amount, clock, counted, duration, element, having } from "./dom.js";

const OUTCOMES = { ok: ["good", "served"], in_flight: ["idle", "in flight"], cancelled: ["warn", "client left"] };
const WAITS = {
  throttle: "the guard spaces out fallbacks",
  queue: "for a place within the limits",
  pacing: "this client keeps hanging up",
  probe: "for another request's probe",
  wait_out: "for a target to come back",
  memory: "for memory",
};

function describeStep({ target, wait, skipped, reason, status }) {
  if (wait) return ["idle", "Waited", WAITS[wait] ?? wait];
  if (skipped) return ["idle", target, `passed over: ${skipped}`];
  if (!reason) return ["idle", target, "under way"];
  return reason === "ok"
    ? ["good", target, "answered"]
    : ["bad", target, `${reason}${status >= 300 ? ` (${status})` : ""}`];
}

function drawStep(step, totalMs) {
  const [tone, who, what] = describeStep(step);
  const percent = (ms) => `${(100 * ms) / Math.max(totalMs, 1)}%`;
  return element(
    `li.${tone}`,
    element("p", element("b", who), ` ${what}`, step.message && element("span.words.quiet", step.message)),
    element("div.lane", having({ style: `left:${percent(step.at_ms)};width:${percent(step.took_ms)}` }, element("i"))),
    element("span.quiet", duration(step.took_ms)),
  );
}

function drawDetail({ id, time, model, status, error, steps, duration_ms, input, cached, output, cost, target }) {
  const tokens =
    input === null
      ? "usage unknown"
      : `${counted(input, "token")} in (${amount(cached)} cached), ${amount(output)} out`;
  const facts = [
    new Date(time).toLocaleString(),
    model && `model ${model}`,
    status && `status ${status}`,
    target && tokens,
    cost !== null && `cost ${amount(cost)}`,
  ];
  return element(
    "div.detail",
    element(
      "p.quiet",
      element("code", id),
      facts.filter(Boolean).map((fact) => ` · ${fact}`),
    ),
    element(
      "ol.steps",
      steps.map((step) => drawStep(step, duration_ms)),
    ),
    error && element("p", error),
  );
}

// `opened` is one request with its steps, or undefined. It is listed even if it is old.
export function drawRequests(requests, opened) {
  const listed = !opened || requests.some(({ id }) => id === opened.id) ? requests : [opened, ...requests];
  if (!listed.length) return [element("p.quiet", "None.")];
  return listed.map(({ id, time, outcome, client, route, target, fallback, error, duration_ms }) => {
    const [tone, word] = OUTCOMES[outcome] ?? ["bad", outcome];
    const row = element(
      "button.plain.request",
      element("time.quiet", clock(time)),
      element("span.state", word),
      element("span.who", route ? `${client} on ${route}` : client),
      element("span.what", error ?? `${target ?? ""}${fallback ? " (fallback)" : ""}`),
      element("span.quiet", duration(duration_ms ?? 0)),
    );
    const isOpen = id === opened?.id;
    return having(
      { "data-key": id },
      element(
        `li.${fallback && tone === "good" ? "warn" : tone}`,
        having({ "data-request": id, "aria-expanded": isOpen }, row),
        isOpen && drawDetail(opened),
      ),
    );
  });
}
