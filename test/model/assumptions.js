/** What the model takes Cloudflare to be. Times of a trip are there and back. */
export const MODEL = {
  callerTripMs: 10,
  regionTripMs: 30,
  worldTripMs: 150,
  writeMs: 12,
  wakeMs: 50,
  /** An object that has had no call for this long loses its memory. */
  sleepAfterMs: 10_000,
  /** An object serves one call at a time, so this gives its soft limit of 1,000 a second. */
  callMs: 1,
  /** An object refuses a call as overloaded when this many are waiting. */
  longestQueue: 1000,
  /** An isolate gives way to a new one at random: on average after this time, or this many requests. */
  isolateLifeMs: 600_000,
  isolateLifeRequests: 10_000,
};

/** Dollars for a million, on the paid plan. An object's second is that of its 128 MB. */
export const PRICES = { requests: 0.3, calls: 0.15, writes: 1, objectSeconds: 1.6 };

/** Where the callers are. */
export const REGION = "weur";
export const CF = { continent: "EU", country: "FR", longitude: "2.35" };

/** Each rate of requests a second, the isolates that share it, and how long it runs before and while it is measured. */
export const TRAFFIC = [
  { rate: 0.01, isolates: 1, warmMs: 0, measureMs: 100_000_000 },
  { rate: 1, isolates: 3, warmMs: 0, measureMs: 2_000_000 },
  { rate: 10, isolates: 5, warmMs: 5000, measureMs: 400_000 },
  { rate: 1000, isolates: 20, warmMs: 3000, measureMs: 10_000 },
  { rate: 50_000, isolates: 100, warmMs: 1600, measureMs: 400 },
];
