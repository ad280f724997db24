import { execFile } from "node:child_process";
import { promisify } from "node:util";

// Standard output and error together. It rejects, with both, unless the script succeeds.
export async function sh(script, env = {}, cwd = undefined) {
  const options = { cwd, env: { PATH: process.env.PATH, ...env }, maxBuffer: 1 << 26 };
  const { stdout } = await promisify(execFile)("bash", ["-ec", `exec 2>&1; ${script}`], options).catch((error) => {
    throw new Error(`${script}\n${error.stdout}`);
  });
  return stdout;
}
