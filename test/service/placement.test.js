import { describe, expect, test } from "vitest";
import { Deadline } from "../../src/calls/deadline.ts";
import { decode } from "../../src/client/index.ts";
import { callObject } from "../../src/service/object-calls.ts";
import { serviceOf } from "../../src/service/service.ts";
import { atOnce, expectDistinct, expectProblem, expectRising, inTurn, T } from "../support/expect.js";
import { ADMIN, startRig } from "../support/rig.js";

// The local runtime has no places, so a stand-in namespace notes what would be asked of Cloudflare.
describe("regions", () => {
  async function place(fields, whereabouts) {
    let hint;
    const grant = { time: T, slot: 0, count: 1, firstSequence: 0, width: 1 };
    const namespace = {
      idFromName: (name) => name,
      get(_, options) {
        hint = options.locationHint;
        return { grantIds: async () => ({ grant }) };
      },
    };
    const service = serviceOf({ SNOWFLAKE_SEQUENCER: namespace, SNOWFLAKE_REGISTRY: {} });
    const { pair } = await service.ids(1, fields, { whereabouts, waitUntil() {} });
    return [pair.datacenter, hint];
  }

  test.each([
    [{ continent: "NA", longitude: "-122.4" }, 0, "wnam"],
    [{ continent: "NA", longitude: "-74.0" }, 1, "enam"],
    [{ continent: "SA" }, 2, "sam"],
    [{ continent: "EU" }, 3, "weur"],
    [{ continent: "EU", longitude: "21.0" }, 4, "eeur"],
    [{ continent: "AS", country: "IN" }, 5, "apac"],
    [{ continent: "AS", country: "JP" }, 6, "apac-ne"],
    [{ continent: "AS", country: "SG" }, 7, "apac-se"],
    [{ continent: "OC" }, 8, "oc"],
    [{ continent: "AF" }, 9, "afr"],
    [{ continent: "AS", country: "AE" }, 10, "me"],
    [undefined, 0, "wnam"],
  ])("%o goes to datacenter %i in %s", async (whereabouts, datacenter, hint) => {
    expect(await place({}, whereabouts)).toEqual([datacenter, hint]);
  });

  test.each([
    [3, "weur"],
    [19, "weur"],
    [11, undefined],
    [27, undefined],
  ])("datacenter %i is created in %s, whoever asks first", async (datacenter, hint) => {
    expect(await place({ datacenter, worker: 0 }, { continent: "OC" })).toEqual([datacenter, hint]);
  });
});

test("an address keeps its worker, addresses spread, and leases go elsewhere", async () => {
  const rig = await startRig({ a: {}, b: {} });
  const same = await inTurn(6, (i) => rig["ab"[i % 2]].ok("/id", { address: "192.0.2.7" }));
  expectRising(same.map(({ id }) => id));
  expect(new Set(same.map(({ worker }) => worker)).size).toBe(1);

  const workersOf = async (request) =>
    (await atOnce(100, (i) => rig.ok(request, { address: `192.0.2.${i}` }))).map(({ worker }) => worker);
  const [fetching, leasing] = [await workersOf("/id"), await workersOf("POST /leases")];
  expect(new Set(fetching).size).toBeGreaterThan(12);
  expect(Math.max(...fetching)).toBeLessThan(Math.min(...leasing));
});

test.each(["write", "overload", "hang"])(
  "a sibling serves when an automatic pair's fault is %s",
  async (fail) => {
    const rig = await startRig();
    const { datacenter, worker } = await rig.ok("/id");
    await rig.restart(`${datacenter}/${worker}`);
    await rig.setFaults({ [`${datacenter}/${worker}`]: { fail } });
    const [served, named] = await Promise.all([
      rig.ok("/id"),
      rig.send(`/id?datacenter=${datacenter}&worker=${worker}`),
    ]);
    expect(decode(served.id)).toMatchObject({ datacenter, worker: served.worker });
    expect(served.worker).not.toBe(worker);
    expectProblem(named, 503, "pair_unavailable");
    await expect
      .poll(() => rig.events("sibling_used"))
      .toMatchObject([{ datacenter, worker, sibling: served.worker }]);
  },
);

test("an object that is reset is asked again", async () => {
  const rig = await startRig();
  await rig.setFaults({ "1/1": { fail: "reset", times: 2 } });
  expect(await rig.ok("/id?datacenter=1&worker=1")).toMatchObject({ datacenter: 1, worker: 1 });
});

test.each([
  [{ retryable: true }, 3],
  [{ retryable: true, overloaded: true }, 1],
  [{}, 1],
])("an error marked %o is tried %i times", async (marks, tries) => {
  let calls = 0;
  const call = () => Promise.reject(Object.assign(new Error(`call ${++calls}`), marks));
  expect(await callObject("pair", call, new Deadline(5000), { writeOnce() {} })).toHaveProperty(
    "code",
    "pair_unavailable",
  );
  expect(calls).toBe(tries);
});

test("a stranger who drains its pairs leaves leases for others, and starves no fetch", async () => {
  const rig = await startRig();
  await rig.setClock({ at: T });
  const leases = await inTurn(300, () => rig.ok("POST /leases?width=16", { address: "192.0.2.7" }));
  expectDistinct(leases.map(({ worker, firstSequence }) => `${worker} ${firstSequence}`));
  const drained = `POST /leases?width=16&datacenter=0&worker=${leases[0].worker}`;
  expectProblem(await rig.send(drained, ADMIN), 503, "no_lease_available");
  await inTurn(20, (i) => rig.ok("POST /leases", { address: `198.51.100.${i}` }));
  expect((await rig.ok(`/ids?count=10000&datacenter=0&worker=${leases[0].worker}`)).ids).toHaveLength(10_000);
});

test("a deployment keeps to its datacenters", async () => {
  const rig = await startRig({ front: { DATACENTERS: "5,21" } });
  for (const request of ["/id", "/id?source=edge", "POST /leases"]) {
    expect((await rig.ok(request)).datacenter).toBe(5);
  }
  expectProblem(await rig.send("/id?datacenter=4&worker=0"), 400, "invalid_request", /^datacenter .*5,21/);
  expectProblem(await rig.send("PUT /nodes/a", ADMIN), 409, "no_free_pair", /11 to 15/);
});
