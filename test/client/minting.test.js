import { expect, test, vi } from "vitest";
import { decode, parse } from "../../src/client/index.ts";
import { atOnce, coded, expectDistinct, expectRising, inTurn } from "../support/expect.js";
import { connect, down, problem, settled, useFakeTime } from "./fake-service.js";

useFakeTime();

const DAY_MS = 86_400_000;
const timeOf = (id) => decode(id).timestamp;
const widths = ({ requests }) => requests.map(({ width }) => width);

/** The wall clock runs on, and the monotonic one does not. */
function sleepFor(service, ms) {
  service.sleptMs += ms;
  vi.setSystemTime(Date.now() + ms);
}

test("mintSync needs a lease, and asks for one", async () => {
  const { client, service } = connect({ encoding: "base32" });
  expect(client.mintSync).toThrow(coded("not_ready"));
  await settled(atOnce(100, () => client.ready()));
  expect(decode(parse(client.mintSync(), "base32"))).toMatchObject({
    timestamp: service.now(),
    sequence: 640,
  });
  expect(await client.layout()).toEqual({ epoch: 1288834974657, bits: "41,5,5,12" });
  expect(service.requests).toHaveLength(1);
});

test.each([DAY_MS, -DAY_MS])(
  "a device that is %i ms wrong, and is then set right, mints true times",
  async (errorMs) => {
    vi.setSystemTime(Date.now() + errorMs);
    const { client, service } = connect();
    await settled(client.ready());
    await vi.advanceTimersByTimeAsync(5000);
    expect(timeOf(client.mintSync())).toBe(service.now());
    vi.setSystemTime(service.now() + 1);
    await vi.advanceTimersByTimeAsync(5);
    expect(service.now() - timeOf(await settled(client.mint()))).toSatisfy(
      (lagMs) => lagMs >= 0 && lagMs <= 15,
    );
  },
);

test("a sleep is seen, also in the middle of a burst", async () => {
  const { client, service } = connect({ width: 1024 });
  await settled(client.ready());
  for (let i = 0; i < 100; i++) client.mintSync();
  sleepFor(service, 20_000);
  expect(timeOf(client.mintSync())).toBe(service.now());
  sleepFor(service, 3_600_000);
  expect(client.mintSync).toThrow(coded("lease_expired"));
  expect(timeOf(await settled(client.mint()))).toBeGreaterThan(service.now() - 20);
});

test("with the service down it mints to the lease's end, and no further", async () => {
  const { client, service } = connect();
  await settled(client.ready());
  service.instead = down;
  const ids = await inTurn(599, async () => {
    await vi.advanceTimersByTimeAsync(100);
    return client.mintSync();
  });
  expectRising(ids);
  expect(service.requests.length).toBeLessThan(35);
  await vi.advanceTimersByTimeAsync(100);
  expect(client.mintSync).toThrow(coded("lease_expired"));
  await expect(settled(client.mint())).rejects.toEqual(coded("network"));
  service.instead = undefined;
  expectRising([ids.at(-1), await settled(client.mint())]);
});

test("backdate spends what is left of the last lease", async () => {
  const { client, service } = connect({ whenExpired: "backdate" });
  const first = await settled(client.mint());
  service.instead = down;
  sleepFor(service, DAY_MS);
  const ids = Array.from({ length: 60_000 - 1 - (timeOf(first) % 30_000) }, () => client.mintSync());
  expectRising([first, ...ids]);
  expect(timeOf(ids.at(-1))).toBeLessThan(timeOf(first) + 60_000);
  expect(client.mintSync).toThrow(coded("lease_exhausted"));
});

test("mintSync runs ahead to the end of the lease", async () => {
  const { client } = connect({ width: 16 });
  await settled(client.ready());
  const ids = [];
  expect(() => {
    for (;;) ids.push(client.mintSync());
  }).toThrow(coded("lease_exhausted"));
  expect(decode(ids.at(-1))).toMatchObject({ sequence: 640 + 15 });
  expect(timeOf(ids.at(-1)) % 30_000).toBe(29_999);
  expectRising(ids);
});

test("the lease widens under load, mint stays within a second of true time, and it narrows again", async () => {
  const { client, service } = connect();
  const ids = await settled(inTurn(300_000, () => client.mint()));
  expectRising(ids);
  expect(timeOf(ids.at(-1)) - service.now()).toBeLessThanOrEqual(1050);
  expect(widths(service)).toEqual([1, 16, 128, 1024]);
  await inTurn(120, () => vi.advanceTimersByTimeAsync(1000).then(() => client.mintSync()));
  expect(widths(service).at(-1)).toBe(1);
});

test("a caller without a key settles for the width it may have", async () => {
  const { client, service } = connect();
  service.instead = (url) => url.searchParams.get("width") > 16 && problem(403, "key_required");
  expectRising(await settled(inTurn(30_000, () => client.mint())));
  expect(widths(service)).toEqual([1, 16, 128]);
});

test("concurrent mints are all served", async () => {
  vi.useRealTimers();
  const { client } = connect();
  expectDistinct(await atOnce(20_000, () => client.mint()));
});

test("keepAlive renews while idle, until close", async () => {
  const { client, service } = connect({ keepAlive: undefined });
  await settled(client.ready());
  await vi.advanceTimersByTimeAsync(300_000);
  expect(timeOf(client.mintSync())).toBe(service.now());
  expect(service.requests.length).toBeLessThanOrEqual(11);
  client.close();
  expect(vi.getTimerCount()).toBe(0);
  expect(client.mintSync).toThrow(coded("not_ready", /closed/));
  for (const method of ["mint", "ready", "nextId"]) {
    await expect(client[method]()).rejects.toEqual(coded("not_ready"));
  }
});
