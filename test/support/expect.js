import fc from "fast-check";
import { expect } from "vitest";

/** The time of the published cases: sequence 0 of pair (1, 1) is 1724551110456381440. */
export const T = 1_700_000_000_000;

export function expectRising(ids) {
  expect(ids.length).toBeGreaterThan(1);
  expect(ids.findIndex((id, i) => i > 0 && BigInt(id) <= BigInt(ids[i - 1]))).toBe(-1);
}

export function expectDistinct(ids) {
  expect(ids.length).toBeGreaterThan(1);
  expect(new Set(ids).size).toBe(ids.length);
}

export function expectProblem(reply, status, code, detail = /./) {
  expect(reply.body).toEqual({
    status,
    code,
    title: expect.any(String),
    detail: expect.stringMatching(detail),
  });
  expect(reply.status).toBe(status);
  expect(reply.headers.get("Content-Type")).toBe("application/problem+json");
  if (status === 429 || status === 503) expect(Number(reply.headers.get("Retry-After"))).toBeGreaterThan(0);
}

/** Matches a `SnowflakeError`. */
export const coded = (code, message = /./) =>
  expect.objectContaining({ name: "SnowflakeError", code, message: expect.stringMatching(message) });

/** Checks a property on seeded cases. */
export const holds = (property, numRuns = 500) => fc.assert(property, { seed: 2027, numRuns });

/** `count` results of `work`, one after another. */
export async function inTurn(count, work) {
  const results = [];
  for (let i = 0; i < count; i++) results.push(await work(i));
  return results;
}

export const atOnce = (count, work) => Promise.all(Array.from({ length: count }, (_, i) => work(i)));
