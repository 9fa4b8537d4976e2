import type { Shape } from "../id/layout.ts";

/** The most ids in one request, if the layout makes that many in one call. */
export const MAX_COUNT = 100_000;

/** What a caller without a key may ask for. */
export const ANONYMOUS_LIMITS = { count: 10_000, width: 16 } as const;

/** The most ids in one call to a sequencer: 125 ms worth, which fits the lead even in a quarter. */
export function callLimitOf(shape: Shape): number {
  return shape.sequences * 125;
}
