import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const inRepo = (...parts) => join(fileURLToPath(new URL("../..", import.meta.url)), ...parts);

export const RELEASE = inRepo("build/spillway");
export const SANITIZED = inRepo("build/asan/spillway");

let root;

// A new folder that lasts as long as this process.
export function scratch() {
  if (!root) {
    root = mkdtempSync(join(tmpdir(), "spillway-"));
    process.on("exit", () => rmSync(root, { recursive: true, force: true }));
  }
  return mkdtempSync(join(root, "t"));
}
