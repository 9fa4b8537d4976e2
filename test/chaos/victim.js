import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { bundle, ROOT, scratchDir, serviceBindings, startWorkers } from "../support/workerd.js";

/** The unchanged product on a workerd whose real clock can be moved, and that can be killed and started again. Linux only. */
export async function createVictim(vars) {
  const home = scratchDir();
  const [library, offsetFile, pidFile, launcher] = ["shift.so", "offset", "pid", "workerd"].map((name) =>
    join(home, name),
  );
  execFileSync("cc", ["-shared", "-fPIC", "-O2", "-o", library, join(ROOT, "test/chaos/shift-clock.c")]);
  const workerd = createRequire(import.meta.resolve("miniflare"))("workerd").default;
  const launch = `#!/bin/sh\necho $$ > '${pidFile}'\nCLOCK_OFFSET_FILE='${offsetFile}' LD_PRELOAD='${library}' exec '${workerd}' "$@"\n`;
  writeFileSync(launcher, launch, { mode: 0o755 });
  writeFileSync(offsetFile, new BigInt64Array(1));
  process.env.MINIFLARE_WORKERD_PATH = launcher;

  const script = await bundle("src/index.ts");
  let running;
  const victim = {
    /** Two isolates of the Worker, in front of one set of objects. */
    sites: [],
    isUp: false,
    moveClock: (offsetMs) => writeFileSync(offsetFile, BigInt64Array.of(BigInt(offsetMs)), { flag: "r+" }),

    async start() {
      const worker = (i, scriptName) => ({
        script,
        port: victim.sites[i] && Number(new URL(victim.sites[i].url).port),
        ...serviceBindings({ vars, scriptName }),
      });
      running = await startWorkers(
        { first: worker(0), second: worker(1, "first") },
        { dir: join(home, "state") },
      );
      victim.sites = [running.first, running.second];
      victim.isUp = true;
    },

    async kill() {
      victim.isUp = false;
      process.kill(Number(readFileSync(pidFile, "utf8")), "SIGKILL");
      await running.stop();
    },
  };
  return victim;
}
