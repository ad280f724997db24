import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { random } from "../support/client.js";
import { inRepo } from "../support/paths.js";

const roll = random(1);
const some = (most, make) => Array.from({ length: roll(most) }, make);
const gap = () => roll.of(["", "", "", " ", "\r\n\t"]);
const PIECES = [
  "a",
  "some longer text ",
  "é",
  "語",
  "😀",
  "\\n",
  '\\"',
  "\\\\",
  "\\/",
  "\\u00e9",
  "\\ud83d\\ude00",
  "\\ud83d",
  "}",
];
const string = () => `"${some(roll.of([4, 40]), () => roll.of(PIECES)).join("")}"`;

function document(depth) {
  const kind = roll(depth > 3 ? 2 : 4);
  if (kind === 0) return string();
  if (kind === 1) return roll.of(["0", "-0", "1.5e+3", "12345678901234567890123", "1E400", "true", "false", "null"]);
  const item = () => gap() + (kind === 2 ? "" : `${string()}${gap()}:${gap()}`) + document(depth + 1) + gap();
  return `${"[{"[kind - 2]}${some(5, item).join(",")}${"]}"[kind - 2]}`;
}

function damage(bytes) {
  const at = roll(bytes.length + 1);
  const added = some(2, () => (roll(2) ? roll(256) : roll.of([...'"\\,:[]{}0.e-u']).charCodeAt(0)));
  return Buffer.concat([bytes.subarray(0, at), Buffer.from(added), bytes.subarray(at + roll(2))]);
}

// A round trip through UTF-8 replaces lone surrogates, as the reader does when it unescapes.
function wellFormed(value) {
  if (typeof value === "string") return Buffer.from(value).toString();
  if (typeof value !== "object" || !value) return value;
  return Array.isArray(value) ? value.map(wellFormed) : Object.fromEntries(Object.entries(value).map(wellFormed));
}

function expected(bytes) {
  try {
    return wellFormed(JSON.parse(new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes)));
  } catch {
    return undefined;
  }
}

test("the JSON reader agrees with JSON.parse on 20,000 generated and damaged documents", () => {
  const documents = Array.from({ length: 20_000 }, (_, i) => (i % 3 ? damage : (x) => x)(Buffer.from(document(0))));
  const input = documents.map((bytes) => `${bytes.toString("hex")}\n`).join("");
  const lines = execFileSync(inRepo("build/asan/tests/json_lines"), { input, maxBuffer: 1 << 28 })
    .toString()
    .split("\n");
  for (const [i, bytes] of documents.entries())
    assert.deepEqual(lines[i] === "-" ? undefined : JSON.parse(lines[i]), expected(bytes), bytes.toString());
  const refused = lines.filter((line) => line === "-").length;
  assert.ok(refused > 3000 && refused < 15_000, `${refused} refused`);
});
