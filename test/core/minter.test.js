import { expect, test } from "vitest";
import { Minter } from "../../src/core/minter.ts";
import { slotAt, timeAt } from "../../src/id/run.ts";
import { T } from "../support/expect.js";

const lease = { from: T, until: T + 30_000, firstSequence: 2000, width: 2 };

/** The next id, as `[ms after T, sequence]`. */
function next(minter, now, maxLeadMs = Infinity) {
  const run = minter.take(1, T + now, maxLeadMs);
  return run && [timeAt(run, 0) - T, run.firstSequence + slotAt(run, 0)];
}

test("fills the lease's band and follows the clock, forward only", () => {
  const minter = new Minter(lease);
  expect([-50, 0, 0, 9, 3, 3].map((now) => next(minter, now))).toEqual([
    [0, 2000],
    [0, 2001],
    [1, 2000],
    [9, 2000],
    [9, 2001],
    [10, 2000],
  ]);
});

test("stops at the lease's end", () => {
  const minter = new Minter(lease);
  expect(next(minter, 30_000)).toBeUndefined();
  expect([1, 2, 3].map(() => next(minter, 29_999))).toEqual([[29_999, 2000], [29_999, 2001], undefined]);
});

test("leads by no more than it is allowed", () => {
  const minter = new Minter(lease);
  expect(minter.take(2003, T, 1000)).toBeUndefined();
  expect(minter.take(2002, T, 1000)).toMatchObject({ time: T, count: 2002 });
  expect(next(minter, 0, 1000)).toBeUndefined();
  expect(next(minter, 1, 1000)).toEqual([1001, 2000]);
});

test("goes on in a new lease after the last id's millisecond, without waiting for an earlier clock", () => {
  const minter = new Minter(lease);
  next(minter, 20_000);
  expect(minter.moveTo({ ...lease, firstSequence: 1100 })).toBe(true);
  expect(next(minter, 0, 1000)).toEqual([20_001, 1100]);
  expect(minter.moveTo({ ...lease, from: T + 25_000 })).toBe(true);
  expect(next(minter, 0)).toEqual([25_000, 2000]);
});

test("keeps its lease when the new one ends too soon", () => {
  const minter = new Minter(lease);
  next(minter, 100);
  expect(minter.moveTo({ ...lease, firstSequence: 1100, until: T + 101 })).toBe(false);
  expect(next(minter, 100)).toEqual([100, 2001]);
});
