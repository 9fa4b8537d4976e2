import type { Shape } from "../id/layout.ts";
import type { Run } from "../id/run.ts";
import { type Cursor, cursorAfter, runAfter } from "./cursor.ts";
import { allot, EMPTY_LEDGER, type Ledger, leasedUntil, quarterOf, type Rectangle } from "./lease.ts";
import { MAX_LEAD_MS, Pace } from "./pace.ts";
import { checkClock, checkSameLayout, type Refusal, type Terms } from "./terms.ts";

/** All that a pair must remember across a restart. Times are Unix ms. */
export interface Saved extends Ledger {
  /** The highest clock reading used, as of this write. */
  readonly lastTimestamp: number;
  /** No fetched id is dated at or after this. */
  readonly reservedUntil: number;
  /** The paced time at this write, so that a restart during a rollback is no outage either. */
  readonly pacedAt: number;
}

export const NOTHING_SAVED: Saved = { lastTimestamp: 0, reservedUntil: 0, pacedAt: 0, ...EMPTY_LEDGER };

/** What the outside world supplies to a call: a clock reading, and a number in `[0, 1)`. */
export interface Moment {
  readonly now: number;
  readonly random: number;
}

export interface Granted<T> {
  readonly grant: T;
  /** How far the clock was behind, if the policy rode that out. */
  readonly behindMs: number;
}

/** How far one write reserves ahead. Under the lead, so that a restarted pair can grant at once. */
const RESERVE_MS = 900;

/** Fresh milliseconds start at random among at least this many sequences, to spread `id % 2^k`. */
const SHARD_SPREAD = 256;

const TIME_EXHAUSTED: Refusal = {
  code: "time_exhausted",
  detail: "the layout's time field has run out. Deploy under a new Worker name, with another layout",
};

/**
 * Owns every id of one pair. No id repeats, because:
 *
 * 1. The cursor only moves forward, and each run lies after it.
 * 2. `reservedUntil` is saved past a run before the run is returned, and a new instance starts there.
 *    An instance that was replaced cannot save, so it stays below where its successor starts.
 * 3. A lease begins after the cursor and is saved before it is returned. Until it ends, fetched ids
 *    keep to the lowest quarter of the sequences, which no lease is given.
 * 4. Leases do not overlap each other: see `allot`.
 *
 * None of these depends on the clock.
 */
export class Sequence {
  readonly #shape: Shape;
  readonly #save: (saved: Saved) => void;
  readonly #pace: Pace;
  readonly #startsAt: number;
  #saved: Saved;
  #cursor: Cursor;
  #highestReading: number;

  /** If `save` throws, nothing is granted. If it returns, no reply may leave until the write is durable. */
  constructor(shape: Shape, saved: Saved, save: (saved: Saved) => void) {
    this.#shape = shape;
    this.#save = save;
    this.#saved = saved;
    this.#pace = new Pace(saved.pacedAt);
    this.#startsAt = saved.reservedUntil;
    this.#cursor = { time: saved.reservedUntil - 1, used: 0 };
    this.#highestReading = saved.lastTimestamp;
  }

  /** The ms of the last fetched id, or one that is past it. */
  get position(): number {
    return this.#cursor.time;
  }

  grantIds(terms: Terms, count: number, { now, random }: Moment): Granted<Run> | Refusal {
    const time = Math.max(now, this.position, this.#startsAt);
    const refusal = this.#check(terms, now, time);
    if (refusal) return refusal;

    const quarter = quarterOf(this.#shape);
    const width = time < leasedUntil(this.#saved) ? quarter : this.#shape.sequences;
    const freshSlot = Math.floor(random * Math.min(width, Math.max(quarter, SHARD_SPREAD)));
    const run = runAfter(this.#cursor, { firstSequence: 0, width }, count, time, freshSlot);
    const cursor = cursorAfter(run);
    if (cursor.time >= this.#shape.endsAt) return TIME_EXHAUSTED;

    const pacedAt = this.#pace.at(now, this.position);
    const waitMs = cursor.time - pacedAt - MAX_LEAD_MS;
    if (waitMs > 0) {
      return { code: "busy", detail: "it is asked for more ids than time gives", retryAfterMs: waitMs };
    }

    if (cursor.time >= this.#saved.reservedUntil) {
      // From the time, not from the old bound, or a crash loop would walk into the future.
      this.#store(now, { pacedAt, reservedUntil: Math.max(pacedAt + RESERVE_MS, cursor.time + 1) });
    }
    this.#cursor = cursor;
    return this.#grant(run, now);
  }

  grantLease(terms: Terms, width: number, { now, random }: Moment): Granted<Rectangle> | Refusal {
    const earliest = Math.max(now, this.position + 1);
    const refusal = this.#check(terms, now, earliest);
    if (refusal) return refusal;
    if (earliest >= this.#shape.endsAt) return TIME_EXHAUSTED;

    const allotted = allot(this.#saved, this.#shape, { width, earliest, random });
    if ("opensAt" in allotted) {
      return {
        code: "no_lease_available",
        detail: `it has no ${width} sequences left to lease`,
        retryAfterMs: allotted.opensAt - now,
      };
    }
    this.#store(now, allotted.ledger);
    return this.#grant(allotted.rectangle, now);
  }

  /** `earliest` is a time that the grant will not be dated before. */
  #check(terms: Terms, now: number, earliest: number): Refusal | undefined {
    const refusal = checkSameLayout(this.#shape, terms) ?? checkClock(terms, now, this.#highestReading - now);
    if (refusal || earliest >= terms.notBefore) return refusal;
    return {
      code: "busy",
      detail: "its clock is not past the epoch and IDS_ABOVE",
      retryAfterMs: terms.notBefore - now,
    };
  }

  #store(now: number, changes: Partial<Saved>): void {
    const saved = { ...this.#saved, ...changes, lastTimestamp: Math.max(this.#highestReading, now) };
    this.#save(saved);
    this.#saved = saved;
  }

  #grant<T>(grant: T, now: number): Granted<T> {
    this.#highestReading = Math.max(this.#highestReading, now);
    return { grant, behindMs: this.#highestReading - now };
  }
}
