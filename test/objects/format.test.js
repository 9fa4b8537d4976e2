import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { decode } from "../../src/client/index.ts";
import { expectProblem, expectRising, T } from "../support/expect.js";
import { ADMIN, startRig } from "../support/rig.js";
import { ROOT, scratchDir } from "../support/workerd.js";

const EPOCH = 1600758933000;

test("what format 1 stored opens whole", async () => {
  const dir = scratchDir();
  cpSync(join(ROOT, "test/objects/format-1"), dir, { recursive: true });
  const { node, lastId, lease } = JSON.parse(readFileSync(join(dir, "given.json"), "utf8"));
  const rig = await startRig(
    { front: { EPOCH }, otherEpoch: {}, strict: { EPOCH, CLOCK_POLICY: "reject" } },
    { dir },
  );
  // Earlier than the fixture's clock, so that only stored state can keep the ids apart.
  await rig.setClock({ at: T - 60_000 });

  for (const pair of ["datacenter=1&worker=1", "datacenter=2&worker=2"]) {
    expectProblem(await rig.otherEpoch.send(`/id?${pair}`), 500, "layout_changed");
  }
  expectProblem(await rig.strict.send("/id?datacenter=1&worker=1"), 503, "clock_moved_backwards", /60000 ms/);
  expect(await rig.status("1/1")).toMatchObject({
    lastTimestamp: T,
    reservedUntil: T + 900,
    leasedUntil: lease.until,
  });

  const { ids } = await rig.ok("/ids?count=2000&datacenter=1&worker=1");
  expectRising([lastId, ...ids]);
  expect(Math.max(...ids.map((id) => decode(id).sequence))).toBe(639);
  expect(await rig.ok("POST /leases?datacenter=1&worker=1", ADMIN)).toMatchObject({
    firstSequence: lease.firstSequence + 8,
    until: lease.until,
  });
  expect(await rig.ok("PUT /nodes/search", ADMIN)).toMatchObject({ datacenter: 11, worker: 1 });
  expect(await rig.ok("/nodes/billing", ADMIN)).toEqual(node);
});
