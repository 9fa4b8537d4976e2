import { spawnSync } from "node:child_process";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, scratchDir } from "../support/workerd.js";
import { alternate, table } from "./report.js";

const TELL_PEAK =
  "data:text/javascript,process.on('exit', () => console.error(process.resourceUsage().maxRSS))";

const idAt = (i) => 1724551110456381440n + BigInt(i) * 4194304123n;

function fileOf(count, heading, lineAt) {
  const path = join(scratchDir(), "ids");
  writeFileSync(path, heading + Array.from({ length: count }, (_, i) => `${lineAt(i)}\n`).join(""));
  return path;
}

function decode(path, ...options) {
  const input = openSync(path);
  const began = performance.now();
  const args = ["--import", TELL_PEAK, join(ROOT, "dist/cli/main.js"), "decode", ...options];
  const { status, stderr } = spawnSync(process.execPath, args, { stdio: [input, "ignore", "pipe"] });
  const seconds = (performance.now() - began) / 1000;
  closeSync(input);
  if (status !== 0) throw new Error(`decode failed: ${stderr}`);
  return { seconds, peakMib: Number(stderr) / 1024 };
}

/** The command line's `decode`, from the start of its process to the end. */
export async function cli({ rounds }) {
  const [one, million, more] = [1, 1e6, 4e6].map((count) => fileOf(count, "", idAt));
  const rows = fileOf(1e6, "name,id,created\n", (i) => `row ${i},${idAt(i)},2024-01-01`);
  const contenders = {
    "One id": () => decode(one),
    "A million lines": () => decode(million),
    "A million lines, `--json`": () => decode(million, "--json"),
    "A million lines, `--csv`": () => decode(million, "--csv"),
    "A million rows of three columns": () => decode(rows),
    "Four million lines": () => decode(more),
  };
  const results = await alternate(contenders, Math.min(rounds, 3));
  table(
    "`snowflake-edge decode`",
    ["Input", "Seconds", "Peak memory, MiB"],
    Object.entries(results).map(([name, { seconds, peakMib }]) => [name, seconds, peakMib]),
  );
}
