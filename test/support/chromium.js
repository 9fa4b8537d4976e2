import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const ARGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
];

function findChromium() {
  const path = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => process.env.PATH.split(delimiter).map((dir) => join(dir, name)))
    .find((path) => existsSync(path));
  if (!path) throw new Error("This needs chromium on PATH: apt-get install chromium");
  return path;
}

/** Starts the Chromium on PATH, with its background traffic off. */
export function launchChromium() {
  return chromium.launch({ executablePath: findChromium(), args: ARGS });
}

/** Starts Chromium on a profile that outlives it. `kill` ends all of its processes with no warning. */
export async function launchKillable(profile) {
  const args = [
    ...ARGS,
    "--headless",
    "--no-first-run",
    "--disable-sync",
    "--remote-debugging-port=0",
    `--user-data-dir=${profile}`,
  ];
  if (process.getuid?.() === 0) args.push("--no-sandbox");
  const child = spawn(findChromium(), args, { detached: true, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  const endpoint = await new Promise((resolve, reject) => {
    let output = "";
    child.stderr.on("data", (chunk) => {
      output += chunk;
      const [, url] = /listening on (ws:\S+)\s/.exec(output) ?? [];
      if (url) resolve(url);
    });
    exited.then(() => reject(new Error(`Chromium did not start: ${output}`)));
  });
  const [context] = (await chromium.connectOverCDP(endpoint)).contexts();
  async function kill() {
    if (child.exitCode === null && !child.signalCode) process.kill(-child.pid, "SIGKILL");
    await exited;
  }
  return { context, kill };
}
