import assert from "node:assert/strict";
import { test } from "node:test";
import { fuzz } from "../fuzz/run.js";
import seeds from "../fuzz/seeds.js";
import { scratch } from "../support/paths.js";

for (const target of Object.keys(seeds)) {
  test(`${target} survives 15,000 seeded inputs`, () => {
    const { passed, log } = fuzz(target, scratch(), ["-seed=1", "-runs=15000", "-max_len=4096"]);
    assert.ok(passed, log);
  });
}
