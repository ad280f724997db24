// Real replies, model-labelled. They are other people's text, so they live beside the project.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { inRepo } from "../support/paths.js";

const parseLines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

const file = inRepo("../shared/errors.jsonl");

test("the classifier agrees with 97% of real replies", { skip: !existsSync(file) && "errors.jsonl is absent" }, () => {
  const input = readFileSync(file, "utf8");
  const rows = parseLines(input);
  const judged = parseLines(execFileSync(inRepo("build/asan/tests/classify_lines"), { input, encoding: "utf8" }));
  const misses = [];
  for (const [i, row] of rows.entries()) {
    const { reason, wait_ms } = judged[i];
    if (![row.reason, ...row.also].includes(reason)) misses.push(`${row.id}: ${reason}, not ${row.reason}`);
    if (row.reason === "ok") assert.equal(reason, "ok", row.id);
    if (row.retry_after_s) assert.ok(Math.abs(wait_ms / 1000 - row.retry_after_s) <= 1, `${row.id}: ${wait_ms} ms`);
  }
  console.log([`       ${rows.length - misses.length} of ${rows.length} replies`, ...misses].join("\n         "));
  assert.ok(misses.length <= rows.length * 0.03);
});
