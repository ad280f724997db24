// Outages on mock providers, played in real time against an agent that retries as real ones do.
import { conversation, takeTurn } from "../tests/support/agent.js";
import { sleep } from "../tests/support/gateway.js";
import { answers, chunk, event, fails, hangs, OPENING, provider, replies, streams } from "../tests/support/provider.js";
import { table } from "./measure.js";
import { PEERS, startProxy } from "./proxies.js";

const TURNS = 8;
const PAUSE_MS = 2000;
const HORIZON_S = 120;

// A provider is a function of the time in seconds and the request's text. It gives a failure, or nothing if it answers.
const well = () => {};
const always = (failure) => () => failure;
const until = (seconds, failure) => (time) => time < seconds && failure;
const stated = (seconds) => (time) =>
  time < seconds && fails(429, "Rate limit reached", { "retry-after": Math.ceil(seconds - time) });
const refusing = (pattern, message) => (_, text) => pattern.test(text) && fails(400, message);
const down = always(fails(503, "Service unavailable"));
const picky = refusing(/poison/, "messages[0] is not valid");
const overloaded = { error: { code: 503, message: "Overloaded" } };

const OUTAGES = {
  "No credit": { chain: [always(fails(402, "Insufficient credits")), well] },
  "A stated wait of 15 s, with a backup": { chain: [stated(15), well] },
  "A stated wait of 15 s, with none": { chain: [stated(15)] },
  "An error inside a 200": { chain: [always(replies(200, overloaded)), well] },
  "An error inside a stream": { chain: [always(streams(OPENING + event(overloaded))), well] },
  "Two of three down": { chain: [down, down, well] },
  "Six of seven down": { chain: [...Array(6).fill(down), well] },
  "A silent primary": { chain: [always(hangs), well] },
  "Streams that break": { chain: [always(streams(OPENING + chunk({ content: "Half" }), "cut")), well] },
  "All three down for 5 s, five agents": { chain: Array(3).fill(until(5, fails(503))), agents: 5 },
  "All three down for 12 s": { chain: Array(3).fill(until(12, fails(503))) },
  "A primary that is down 3 s in every 6": { chain: [(time) => time % 6 < 3 && fails(503), well] },
  "A neighbour's bad requests, then no primary": {
    chain: [(time, text) => picky(time, text) || (time > 7 && fails(503)), picky, picky],
    agents: 4,
    neighbour: true,
  },
  "A fallback that refuses a field": {
    chain: [down, refusing(/"seed"/, "Unsupported parameter: 'seed' is not supported with this model.")],
    fields: { seed: 1 },
  },
};

async function setUp(cleanUp, name, { chain, ...outage }, place) {
  const play = { name, model: `outage${place}`, chain, attempts: 0, ...outage };
  play.seconds = () => (performance.now() - play.startedMs) / 1000;
  const mockOf = (state) =>
    provider({ after: (end) => cleanUp.push(end) }, (response, request) => {
      play.attempts += !/poison/.test(request.text);
      (state(play.seconds(), request.text) || answers("Done"))(response, request);
    });
  play.urls = (await Promise.all(chain.map(mockOf))).map(({ url }) => url);
  return play;
}

// When a router that knows every provider's state would have had an answer.
function earliestAnswer({ chain }, from) {
  let time = from;
  while (time < HORIZON_S && chain.every((state) => state(time, ""))) time += 0.01;
  return time;
}

async function perform(play, url) {
  const { model, agents = 1, fields } = play;
  const result = { served: 0, turns: agents * TURNS, lostSeconds: 0 };
  const work = async (_, agent) => {
    for (let turn = 0; turn < TURNS && play.seconds() < HORIZON_S; turn++) {
      const ideal = earliestAnswer(play, play.seconds());
      const { served } = await takeTurn(url, conversation(`Task ${agent}`, turn, { model, stream: true, ...fields }));
      result.served += served;
      if (served) result.lostSeconds += Math.max(play.seconds() - ideal, 0) / agents;
      await sleep(PAUSE_MS);
    }
  };
  const misbehave = async () => {
    for (let turn = 0; turn < 3; turn++) await takeTurn(url, conversation("poison", turn, { model, stream: true }));
  };
  play.startedMs = performance.now();
  await Promise.all([...Array.from({ length: agents }, work), play.neighbour && misbehave()]);
  return `${result.served}/${result.turns}, ${result.served ? result.lostSeconds.toFixed(1) : "–"} s, ${play.attempts}`;
}

async function enter(name, options) {
  const cleanUp = [];
  const all = Object.entries({ ...OUTAGES, warm: { chain: [well] } });
  const plays = await Promise.all(all.map(([title, outage], place) => setUp(cleanUp, title, outage, place)));
  const chains = Object.fromEntries(plays.map(({ model, urls }) => [model, urls]));
  const proxy = name && (await startProxy(name, { chains, ...options }));
  const urlOf = (play) => proxy?.url ?? play.urls[0].replace("/v1", "");
  const warm = plays.pop();
  await takeTurn(urlOf(warm), conversation("Hello", 0, { model: warm.model, stream: true }));
  // A little apart, so that no proxy is slowed by meeting them all at once.
  const cells = await Promise.all(plays.map((play, i) => sleep(150 * i).then(() => perform(play, urlOf(play)))));
  await proxy?.stop();
  cleanUp.forEach((end) => end());
  return cells;
}

export async function outages() {
  const entrants = { "no gateway": [], Spillway: ["spillway"] };
  if (PEERS.includes("litellm")) {
    entrants.LiteLLM = ["litellm"];
    const settings = {
      timeout: 5,
      stream_timeout: 5,
      num_retries: 0,
      allowed_fails: 0,
      cooldown_time: 5,
      max_fallbacks: 9,
    };
    entrants["LiteLLM, tuned"] = ["litellm", { settings }];
  }
  const columns = await Promise.all(Object.values(entrants).map(([name, options]) => enter(name, options)));
  const row = table("Outages: turns served, seconds lost, attempts", ["outage", ...Object.keys(entrants)]);
  Object.keys(OUTAGES).forEach((name, i) => row(name, ...columns.map((cells) => cells[i])));
}
