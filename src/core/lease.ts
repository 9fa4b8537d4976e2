import type { Layout, Pair, Shape } from "../id/layout.ts";
import type { Band } from "../id/run.ts";

/** The ids of a band at the times `[from, until)`, in Unix ms. */
export interface Rectangle extends Band {
  readonly from: number;
  readonly until: number;
}

/** A rectangle of one pair's ids that belongs to its holder alone. */
export interface Lease extends Rectangle, Pair, Layout {}

/**
 * Time is cut into windows. A lease ends with the window after the one it begins in, so only leases
 * of neighbouring windows are live together, and those take their sequences from different lanes:
 *
 *     sequence  0         1024               2560               4096
 *               | fetched | even windows     | odd windows      |
 */
export const WINDOW_MS = 30_000;

/** All that is remembered of leases: the latest window, and the first free sequence in its lane. */
export interface Ledger {
  readonly window: number;
  readonly nextSequence: number;
}

export const EMPTY_LEDGER: Ledger = { window: -2, nextSequence: 0 };

/** The sequences that fetched ids keep to while a lease may be live; also the widest lease. */
export function quarterOf(shape: Shape): number {
  return Math.ceil(shape.sequences / 4);
}

/** No lease so far reaches this time. */
export function leasedUntil(ledger: Ledger): number {
  return (ledger.window + 2) * WINDOW_MS;
}

/**
 * The next free rectangle that begins no sooner than `earliest`, and the ledger that records it; or,
 * when its lane is used up, the time at which the next window opens.
 */
export function allot(
  ledger: Ledger,
  shape: Shape,
  { width, earliest, random }: { width: number; earliest: number; random: number },
): { rectangle: Rectangle; ledger: Ledger } | { opensAt: number } {
  // An earlier window's lane may have been handed out, and is never gone back to.
  const from = Math.max(earliest, ledger.window * WINDOW_MS);
  const window = Math.floor(from / WINDOW_MS);
  const quarter = quarterOf(shape);
  const laneWidth = Math.floor((shape.sequences - quarter) / 2);
  const laneStart = quarter + (window % 2) * laneWidth;
  // The random start spreads the low bits of minted ids across leases.
  const firstSequence =
    window === ledger.window ? ledger.nextSequence : laneStart + Math.floor((random * quarter) / 4);
  if (firstSequence + width > laneStart + laneWidth) return { opensAt: (window + 1) * WINDOW_MS };

  const next = { window, nextSequence: firstSequence + width };
  return {
    rectangle: { from, until: Math.min(leasedUntil(next), shape.endsAt), firstSequence, width },
    ledger: next,
  };
}
