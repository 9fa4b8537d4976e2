import { expect, test } from "vitest";
import { decode } from "../../src/client/index.ts";
import { atOnce, expectDistinct, expectProblem, expectRising, inTurn } from "../support/expect.js";
import { startRig } from "../support/rig.js";

const EDGE = "/id?source=edge";
const isMinted = (id) => decode(id).sequence >= 640;

test("a cold isolate takes one lease, and then calls no object", async () => {
  const rig = await startRig();
  await rig.ok("/id");
  const replies = await atOnce(50, () => rig.ok(EDGE));
  await rig.setFaults({ "*": { fail: "overload" } });
  const more = await inTurn(20, async () => (await rig.ok(EDGE)).id);
  expectRising(more);
  expectDistinct([...replies.map(({ id }) => id), ...more]);
  expect(replies.every(({ id }) => isMinted(id))).toBe(true);
  expect((await rig.status(`0/${replies[0].worker}`)).counts).toMatchObject({ leases: 1, ids: 0 });
});

test("a burst past the lease is fetched, and the lease widens", async () => {
  const rig = await startRig();
  const burst = async () => (await rig.ok("/ids?count=5000&source=edge")).ids;
  const first = await burst();
  expectRising(first);
  await expect
    .poll(async () => (await burst()).every(isMinted) && decode((await burst())[0]).worker >= 16)
    .toBe(true);
  expectDistinct([first, ...(await atOnce(20, burst))].flat());
});

test("the lease is renewed before it ends, and a failed renewal loses nothing", async () => {
  const rig = await startRig();
  const first = await rig.ok(EDGE);
  const pair = `0/${first.worker}`;
  const { leasedUntil } = await rig.status(pair);
  await rig.setFaults({ "*": { fail: "overload" } });
  await rig.setClock({ offsetMs: leasedUntil - 11_000 - Date.now() });
  const during = await rig.ok(EDGE);
  expect(decode(during.id).timestamp).toBeGreaterThan(leasedUntil - 13_000);
  // Its pair and both siblings.
  await expect.poll(() => rig.events("object_failed")).toHaveLength(3);

  await rig.setFaults({});
  const renewed = async () => (await rig.ok(EDGE)) && (await rig.status(pair)).leasedUntil;
  await expect.poll(renewed).toBe(leasedUntil + 30_000);
  expectRising([first.id, during.id, (await rig.ok(EDGE)).id]);
});

test("with no lease to be had it fetches, and with no object at all it gives a 503", async () => {
  const rig = await startRig();
  await rig.setFaults(
    Object.fromEntries(Array.from({ length: 16 }, (_, i) => [`0/${16 + i}`, { fail: "write" }])),
  );
  expect((await rig.ok(EDGE)).worker).toBeLessThan(16);
  await rig.setFaults({ "*": { fail: "overload" } });
  expectProblem(await rig.send(EDGE), 503, "pair_unavailable");
});

test("isolates and fetches on one small pair never meet", async () => {
  const vars = { BITS: "41,0,0,5" };
  const rig = await startRig({ a: vars, b: vars });
  const batches = await atOnce(120, (i) =>
    rig["ab"[i % 2]].ok(`/ids?count=50${i % 3 ? "&source=edge" : ""}`),
  );
  expectDistinct(batches.flatMap(({ ids }) => ids));
});
