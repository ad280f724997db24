// The JSON Schema against the loader, and the manual's configs against both.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import Ajv from "ajv";
import yaml from "js-yaml";
import { configFile, runSync } from "../support/gateway.js";
import { inRepo } from "../support/paths.js";

const read = (...path) => readFileSync(inRepo(...path), "utf8");
// As editors read it: with no type for dates.
const load = (text) => yaml.load(text, { schema: yaml.CORE_SCHEMA.extend({ implicit: [yaml.types.merge] }) });
const schema = JSON.parse(read("packaging/spillway.schema.json"));
const fits = new Ajv().compile(schema);
const UNKNOWN = "zzzzzzzzzz";
const GOOGLE = configFile({ type: "authorized_user", client_id: "a", client_secret: "b", refresh_token: "c" });

const EVERYTHING = load(`
listen: 4141
history: {file: h.db}
cluster: {url: "redis://127.0.0.1:9"}
notify: [{command: [a], events: [bench]}]
guard: {limit: 5}
bench: {auth: {first: 1s}}
timeouts: {idle: 1m}
limits: {body: 1MiB}
clients: {me: {key: k, limits: {rpm: 1}}}
providers:
  a:
    {preset: ollama, dialect: [chat], auth: bearer, spread_keys: true, api_key: [{key: k, weight: 2}, {file: f}],
     quirks: [no_store], timeouts: {idle: 1m}, budget: {daily: 1}, errors: [{status: 403, reason: auth}]}
  bedrock: {region: a, credentials: {access_key_id: a, secret_access_key: b}}
  vertex: {project: a, credentials: {command: [a]}}
routes:
  main:
    commit: end
    fail_over_on: [content_policy]
    targets: [{balance: [{provider: a, model: m, price: {input: 1, output: 2}}]}]
`);

const formsOf = (node) =>
  node.$ref
    ? formsOf(schema.definitions[node.$ref.split("/").pop()])
    : ((node.anyOf ?? node.allOf)?.flatMap(formsOf) ?? [node]);

// Each value of a config, with the form that the schema has for it.
function* placesIn(value, node, path = []) {
  const form = formsOf(node).find((each) => new Ajv().validate({ ...each, definitions: schema.definitions }, value));
  yield { path, form };
  for (const [key, inner] of typeof value === "object" ? Object.entries(value) : [])
    yield* placesIn(inner, form.items ?? form.properties?.[key] ?? form.additionalProperties, [...path, key]);
}

test("the schema has exactly the keys and choices that the loader has, and refuses others as it does", () => {
  assert.equal(runSync(["check", "-c", configFile(EVERYTHING)]).status, 0);
  const known = new Map();
  for (const { path, form } of placesIn(EVERYTHING, schema)) {
    if (!form.properties && !form.enum) continue;
    const config = structuredClone({ root: EVERYTHING });
    const steps = ["root", ...path];
    const parent = steps.slice(0, -1).reduce((value, key) => value[key], config);
    if (form.enum) parent[steps.at(-1)] = UNKNOWN;
    else parent[steps.at(-1)][UNKNOWN] = 1;
    const [, listed] =
      runSync(["check", "-c", configFile(config.root)]).stderr.match(/use one of: (.*)/) ?? assert.fail(path.join("."));
    assert.ok(!fits(config.root), path.join("."));
    // A cloud's keys are listed only for that cloud.
    known.set(form, new Set([...(known.get(form) ?? []), ...listed.split(", ")]));
  }
  for (const [form, names] of known) assert.deepEqual(names, new Set(form.enum ?? Object.keys(form.properties)));
  assert.ok(known.size > 25);
});

test("every config in the manual and the examples is valid, to the loader and to the schema", () => {
  const pages = [
    read("README.md"),
    ...readdirSync(inRepo("docs"))
      .filter((name) => /(?<!clients)\.md$/.test(name))
      .map((name) => read("docs", name)),
  ];
  const texts = [
    read("examples/spillway.yaml"),
    ...pages.flatMap((page) => page.match(/(?<=```yaml\n)[^]*?(?=```)/g) ?? []),
  ];
  for (const text of texts) {
    const config = { routes: { main: ["ollama/m"] }, ...load(text) };
    const names = [
      ...(text.match(/(?<=\$\{)\w+/g) ?? []),
      ...["ANTHROPIC", "OPENAI", "OPENROUTER", "GROQ"].map((name) => `${name}_API_KEY`),
      "AWS_BEARER_TOKEN_BEDROCK",
    ];
    const env = Object.fromEntries(
      names.map((name) => [name, name.endsWith("URL") ? "https://example.com/hook" : `value-of-${name}`]),
    );
    const { status, stderr } = runSync(["check", "-c", configFile(config)], {
      ...env,
      GOOGLE_APPLICATION_CREDENTIALS: GOOGLE,
    });
    assert.ok(status === 0 && fits(config), text + stderr + JSON.stringify(fits.errors));
  }
  assert.ok(texts.length > 10 && fits(load(read("tests/released/spillway.yaml"))), JSON.stringify(fits.errors));
});
