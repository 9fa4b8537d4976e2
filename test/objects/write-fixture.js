// node test/objects/write-fixture.js DIR. Has the real objects write a fixture of the present format.
// A released format's fixture is never written again. Keep given.json and each object's .sqlite file,
// after `PRAGMA wal_checkpoint(TRUNCATE)` on it.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { serviceBindings, startWorkers } from "../support/workerd.js";

const dir = process.argv[2];
const vars = { EPOCH: 1600758933000, ADMIN_KEYS: "an-admin-key-for-tests" };
const { objects, stop } = await startWorkers(
  { objects: { entry: "test/support/rig-worker.js", ...serviceBindings({ vars }) } },
  { dir },
);
const ask = (request) => objects.ok(request, { key: "an-admin-key-for-tests" });

await objects.ok("POST /rig", { json: { clock: { at: 1_700_000_000_000 } } });
const given = {
  node: await ask("PUT /nodes/billing"),
  lastId: (await ask("/ids?count=100000&datacenter=1&worker=1")).ids.at(-1),
  lease: await ask("POST /leases?width=8&datacenter=1&worker=1"),
};
await stop();
writeFileSync(join(dir, "given.json"), `${JSON.stringify(given, null, 2)}\n`);
