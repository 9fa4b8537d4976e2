import fc from "fast-check";
import { expect, test } from "vitest";
import { decode } from "../../src/client/index.ts";
import { EMPTY_LEDGER, leasedUntil } from "../../src/core/lease.ts";
import { DEFAULT_LAYOUT } from "../../src/id/layout.ts";
import { holds } from "../support/expect.js";
import { seededRandom } from "../support/random.js";
import { createPair } from "./pair.js";

/** The start of an even window. */
const W = 1_700_000_040_000;

test("neighbouring windows use different lanes, handed out in order", () => {
  const pair = createPair();
  expect([W + 5, W + 29_999, W + 30_000, W + 60_000].map((now) => pair.lease(now, 10).grant)).toEqual([
    { from: W + 5, until: W + 60_000, firstSequence: 1024, width: 10 },
    { from: W + 29_999, until: W + 60_000, firstSequence: 1034, width: 10 },
    { from: W + 30_000, until: W + 90_000, firstSequence: 2560, width: 10 },
    { from: W + 60_000, until: W + 120_000, firstSequence: 1024, width: 10 },
  ]);
});

test("a new pair has leased nothing", () => expect(leasedUntil(EMPTY_LEDGER)).toBe(0));

test("a lane starts at a small random offset", () => {
  expect(createPair({ random: 0.9999 }).lease(W).grant.firstSequence).toBe(1024 + 255);
});

test("a lane is used to its last sequence, then refuses until the next window", () => {
  const pair = createPair();
  pair.lease(W, 1024);
  expect(pair.lease(W + 1000, 513)).toEqual({
    code: "no_lease_available",
    detail: expect.stringContaining("no 513 sequences"),
    retryAfterMs: 29_000,
  });
  expect(pair.lease(W + 1000, 512).grant.firstSequence).toBe(2048);
  expect(pair.writes).toBe(2);
});

test("a lease begins after the fetched ids, also those of an earlier instance", () => {
  const pair = createPair();
  pair.ask(W, 4096 * 3);
  expect(pair.lease(W).grant.from).toBe(W + 3);
  pair.restart();
  expect(pair.lease(W).grant.from).toBe(W + 900);
});

test("a rollback does not reopen an earlier window", () => {
  const pair = createPair();
  pair.lease(W + 100);
  pair.restart();
  expect(pair.lease(W - 60_000).grant).toMatchObject({ from: W, firstSequence: 1025 });
});

test("fetched ids keep to the lowest quarter until the last lease ends", () => {
  const pair = createPair();
  pair.ask(W, 3000);
  pair.lease(W);
  expect(decode(pair.id(W))).toMatchObject({ timestamp: W + 1, sequence: 0 });
  pair.restart();
  expect(pair.ask(W + 59_999).grant.width).toBe(1024);
  expect(pair.ask(W + 60_000).grant.width).toBe(4096);
});

test("what is stored does not grow with the leases", () => {
  const pair = createPair();
  for (let i = 0; i < 1500; i++) pair.lease(W);
  expect(pair.saved).toEqual({
    lastTimestamp: W,
    reservedUntil: 0,
    pacedAt: 0,
    window: W / 30_000,
    nextSequence: 2524,
  });
});

test("nothing overlaps, through any calls, restarts and clock jumps", () => {
  const step = fc.record({
    kind: fc.constantFrom("ask", "ask", "lease", "lease", "restart"),
    jumpMs: fc.oneof(fc.integer({ min: -2, max: 2 }), fc.integer({ min: -70_000, max: 70_000 })),
    amount: fc.integer({ min: 1, max: 4 }),
  });
  holds(
    fc.property(
      fc.array(step, { minLength: 30, maxLength: 60 }),
      fc.constantFrom(0, 1, 2, 4),
      fc.nat(),
      (steps, sequenceBits, seed) => {
        const layout = { ...DEFAULT_LAYOUT, bits: `41,1,1,${sequenceBits}` };
        const pair = createPair({ layout, random: seededRandom(seed) });
        const taken = [];
        let now = W;
        for (const { kind, jumpMs, amount } of steps) {
          now += jumpMs;
          const answer = pair[kind](now, kind === "ask" ? amount * 5 : amount);
          if (!answer?.grant) continue;
          const cells = (id) => {
            const { timestamp, sequence } = decode(id, layout);
            return { from: timestamp, until: timestamp + 1, firstSequence: sequence, width: 1 };
          };
          taken.push(...(kind === "ask" ? pair.textOf(answer).map(cells) : [answer.grant]));
        }
        const meet = (a, b) =>
          a.from < b.until &&
          b.from < a.until &&
          a.firstSequence < b.firstSequence + b.width &&
          b.firstSequence < a.firstSequence + a.width;
        expect(taken.find((a, i) => taken.slice(0, i).some((b) => meet(a, b)))).toBeUndefined();
        expect(taken.find((a) => a.firstSequence + a.width > 2 ** sequenceBits)).toBeUndefined();
      },
    ),
    200,
  );
});
