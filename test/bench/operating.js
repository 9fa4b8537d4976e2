import { execFileSync } from "node:child_process";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { KEY, onPairs, product, withWorkers } from "./load.js";
import { median, table } from "./report.js";

const ADMIN = { key: "an-admin-key-for-tests" };
const RESTED_MS = 300_000;
const READERS = 100;

/** Uses `count` pairs, a few at a time. */
async function usePairs(site, count) {
  const paths = onPairs("/ids?count=1", count);
  while (paths.length > 0) await Promise.all(paths.splice(0, 16).map((path) => site.ok(path, { key: KEY })));
}

/** A scrape of /metrics, with every pair lately used and with every pair resting. */
export async function scrapes({ rounds }) {
  const rows = [];
  for (const count of [32, 1024]) {
    await withWorkers({ rig: product({}, "test/support/rig-worker.js") }, async ({ rig }) => {
      const order = (json) => rig.ok("POST /rig", { json });
      const pairCalls = async () =>
        Object.entries(await order({ calls: true }))
          .filter(([call]) => call.endsWith(" report"))
          .reduce((sum, [, calls]) => sum + calls, 0);
      await order({ clock: { at: Date.now() } });
      await usePairs(rig, count);

      for (const state of ["in use", "resting"]) {
        await rig.ok("/metrics", ADMIN);
        const callsBefore = await pairCalls();
        const times = [];
        let text;
        for (let round = 0; round < rounds; round++) {
          const start = performance.now();
          text = await rig.ok("/metrics", ADMIN);
          times.push(performance.now() - start);
        }
        const answered = text.match(/^snowflake_pair_reachable.* 1$/gm)?.length ?? 0;
        const calls = ((await pairCalls()) - callsBefore) / rounds;
        rows.push([count, state, answered, calls, median(times), text.length / 1024]);
        await order({ clock: { at: Date.now() + RESTED_MS } });
      }
    });
  }
  table("A scrape of /metrics", ["Pairs", "State", "Shown", "Calls to pairs", "ms", "KiB"], rows);
}

/** The memory that callers hold who ask for large batches and read nothing. */
export function stalled() {
  return withWorkers({ service: product() }, async ({ service }) => {
    const pid = execFileSync("pgrep", ["-P", String(process.pid), "workerd"], { encoding: "utf8" }).trim();
    const memoryMiB = () => Number(execFileSync("ps", ["-o", "rss=", "-p", pid])) / 1024;
    await usePairs(service, READERS);
    const before = memoryMiB();

    const sockets = [];
    for (const path of onPairs("/ids?count=100000", READERS)) {
      const request = `GET ${path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${KEY}\r\n\r\n`;
      // Several, since the system's buffers on loopback can take a whole reply.
      sockets.push(connect(new URL(service.url).port, "127.0.0.1").pause());
      sockets.at(-1).write(request.repeat(4));
      await sleep(20);
    }
    await sleep(3000);
    table(
      "Stalled readers of 100,000 ids",
      ["Readers", "MiB more for each"],
      [[READERS, (memoryMiB() - before) / READERS]],
    );
    for (const socket of sockets) socket.destroy();
  });
}
