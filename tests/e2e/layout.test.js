// The rules of docs/architecture.md that a search can check.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { inRepo } from "../support/paths.js";

const sources = readdirSync(inRepo("src"), { recursive: true })
  .filter((name) => /\.[ch]$/.test(name))
  .map((name) => ({ name, text: readFileSync(inRepo("src", name), "utf8") }));
const matching = (pattern) => sources.filter(({ text }) => pattern.test(text)).map(({ name }) => name);

test("only the dialects, the presets and the judge's table name a dialect", () => {
  const naming = matching(
    /\b(chat|messages|responses|gemini|bedrock|vertex)_dialect|DIALECT_[a-z]|SHAPE_(CHAT|MESSAGES|RESPONSES|GEMINI)|"(chat|responses)"|chat\/completions"|anthropic-(version|beta)/,
  );
  assert.deepEqual(naming.filter((name) => !name.startsWith("dialect/")).sort(), [
    "config/presets.c",
    "core/judge/shapes.c",
    "core/judge/shapes.h",
  ]);
});

test("one file of the gateway feeds events to core", () => {
  assert.deepEqual(
    matching(/\bspw_(turn|walk)_\w+\(/).filter((name) => !name.startsWith("core/")),
    ["gateway/request/request.c"],
  );
});
