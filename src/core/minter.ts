import type { Run } from "../id/run.ts";
import { type Cursor, cursorAfter, runAfter } from "./cursor.ts";
import type { Slice } from "./lease.ts";
import { Pace } from "./pace.ts";

/**
 * Takes ids from one lease after another. They rise, and each lies inside a lease, whatever the
 * clock reads: a wrong clock can misdate an id but not repeat one.
 */
export class Minter {
  #lease: Slice;
  #cursor: Cursor;
  readonly #pace = new Pace({ readAt: 0, pacedAt: 0 });

  constructor(lease: Slice) {
    this.#lease = lease;
    this.#cursor = { time: lease.from, used: 0 };
  }

  /** The ms of the last id, or one that is past it. */
  get position(): number {
    return this.#cursor.time;
  }

  /** Moves to another lease, after the last id's millisecond. False if none of the lease lies there. */
  moveTo(lease: Slice): boolean {
    const time = Math.max(lease.from, this.position + 1);
    if (time >= lease.until) return false;
    this.#lease = lease;
    this.#cursor = { time, used: 0 };
    return true;
  }

  /** `count` ids dated `now` or later, unless they would pass the lease's end or lead by over `maxLeadMs`. */
  take(count: number, now: number, maxLeadMs: number): Run | undefined {
    const run = runAfter(this.#cursor, this.#lease, count, now, 0);
    const cursor = cursorAfter(run);
    if (cursor.time >= this.#lease.until || cursor.time - this.#pace.at(now, this.position) > maxLeadMs) {
      return;
    }
    this.#cursor = cursor;
    return run;
  }
}
