// Traffic and spending by target and hour, and the budgets.
import { amount, counted, element, having, sum } from "./dom.js";

const HOUR_MS = 3_600_000;
const HOURS = 25; // the first and the last are parts
const COLOURS = 6;

const total = (rows, field) => sum(rows.map((row) => row[field]));

function drawChart(title, field, rows, colourOf) {
  const first = (Math.floor(Date.now() / HOUR_MS) - HOURS + 1) * HOUR_MS;
  const hours = Array.from({ length: HOURS }, (_, i) =>
    rows.filter(({ hour }) => Date.parse(hour) === first + i * HOUR_MS),
  );
  const most = Math.max(...hours.map((hour) => total(hour, field)));
  const drawPart = (row) =>
    having(
      { style: `height:${(100 * row[field]) / most}%`, title: `${row.target || "not served"}: ${amount(row[field])}` },
      element(`i.${colourOf(row.target)}`),
    );
  const bars = element(
    "div.bars",
    hours.map((hour) => element("div", hour.filter((row) => row[field] > 0).map(drawPart))),
  );
  return element(
    "figure",
    element("figcaption.quiet", `${title} an hour, at most ${amount(most)}`),
    having({ role: "img", "aria-label": `${title} by hour; the list below has the totals` }, bars),
    element("div.axis.quiet", element("span", "24 h ago"), element("span", "now")),
  );
}

function drawBudget({ provider, client, period, budget, spent }) {
  return element(
    `p.row.${spent >= budget ? "bad" : spent >= 0.8 * budget ? "warn" : "good"}`,
    element("span.meter", having({ style: `width:${Math.min((100 * spent) / budget, 100)}%` }, element("i"))),
    `${provider ?? client} has spent ${amount(spent)} of its ${period} budget of ${amount(budget)}`,
  );
}

export function drawUsage(rows, { routes, budgets, history }) {
  const named = routes
    .flatMap(({ targets }) => targets)
    .filter(({ target }) => rows.some((row) => row.target === target));
  const targets = [...new Set([...named, ...rows].map(({ target }) => target))];
  const colourOf = (target) => (target ? `c${targets.filter(Boolean).indexOf(target) % COLOURS}` : "bad");
  const drawTotals = (target) => {
    const own = rows.filter((row) => row.target === target);
    return element(
      "li",
      element(`i.${colourOf(target)}`),
      `${target || "Not served"}: ${counted(total(own, "requests"), "request")}`,
      total(own, "input") > 0 && ` · ${counted(total(own, "input") + total(own, "output"), "token")}`,
      total(own, "cost") > 0 && ` · cost ${amount(total(own, "cost"))}`,
      total(own, "unreported") > 0 && ` · usage unknown for ${total(own, "unreported")}`,
    );
  };
  const isPriced = total(rows, "cost") > 0;
  const fallbacks = total(rows, "fallback_requests");
  return [
    rows.length
      ? element(
          "div.charts",
          drawChart("Requests", "requests", rows, colourOf),
          isPriced && drawChart("Spending", "cost", rows, colourOf),
        )
      : element("p.quiet", "No requests."),
    element("ol.legend", targets.map(drawTotals)),
    fallbacks > 0 &&
      element(
        "p",
        `Fallbacks served ${counted(fallbacks, "request")}`,
        isPriced && `, which cost ${amount(total(rows, "fallback_cost"))}`,
        ".",
      ),
    ...budgets.map(drawBudget),
    !history.in_file && element("p.quiet", "With no history file, these are of the last 1,000 requests at most."),
  ];
}
