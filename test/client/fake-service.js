import { afterEach, beforeEach, vi } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { DEFAULT_LAYOUT } from "../../src/id/layout.ts";
import { createPair } from "../core/pair.js";

/** The start of a lease window. */
export const NOW = 1_700_000_040_000;

export function useFakeTime() {
  beforeEach(() => void vi.useFakeTimers({ now: NOW }));
  afterEach(() => void vi.useRealTimers());
}

/** Lets fake time pass until `promise` settles. */
export async function settled(promise) {
  let isSettled = false;
  const stop = () => (isSettled = true);
  promise.then(stop, stop);
  await vi.advanceTimersByTimeAsync(0);
  while (!isSettled) await vi.advanceTimersByTimeAsync(5);
  return promise;
}

export const problem = (status, code, headers) =>
  Response.json({ status, code, detail: `it is ${code}` }, { status, headers });

/**
 * A client whose `fetch` reaches the real core, on a true clock that `Date` does not move.
 * Set `service.instead` to answer in its place.
 */
export function connect(options) {
  const pair = createPair();
  const service = {
    requests: [],
    sleptMs: 0,
    now: () => NOW + Math.floor(performance.now()) + service.sleptMs,
  };
  async function fetch(path, init) {
    const url = new URL(path, "https://app.example");
    const { count, width } = Object.fromEntries(url.searchParams);
    service.requests.push({ url, width: Number(width), at: performance.now(), ...init });
    const reply = await service.instead?.(url);
    if (reply) return reply;
    if (count) return Response.json({ ids: pair.ids(service.now(), Number(count)) });
    const { grant, code } = pair.lease(service.now(), Number(width));
    return code
      ? problem(503, code, { "Retry-After": "30" })
      : Response.json({ ...grant, datacenter: 1, worker: 1, ...DEFAULT_LAYOUT });
  }
  return {
    service,
    client: createClient({ url: "https://ids.example", fetch, keepAlive: false, ...options }),
  };
}

export const down = () => Promise.reject(new TypeError("fetch failed"));
export const silent = () => new Promise(() => {});
