import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { ROOT, scratchDir } from "./workerd.js";

export const run = promisify(execFile);

/** An environment in which wrangler calls nobody. */
export const OFFLINE = {
  ...process.env,
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  WRANGLER_HIDE_BANNER: "true",
};

export const WRANGLER = join(ROOT, "node_modules/wrangler/bin/wrangler.js");

/** Runs a deploy command as a dry run, and gives what it printed and the script it would upload. */
export async function dryRun([command, ...args], cwd = ROOT) {
  const outdir = scratchDir();
  const { stdout, stderr } = await run(command, [...args, "--dry-run", "--outdir", outdir], {
    cwd,
    env: OFFLINE,
  });
  const script = readdirSync(outdir).find((name) => name.endsWith(".js"));
  return { output: stdout + stderr, script: readFileSync(join(outdir, script), "utf8") };
}
