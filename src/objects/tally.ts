import type { Slice } from "../core/lease.ts";
import type { Granted } from "../core/sequence.ts";
import type { Refusal } from "../core/terms.ts";
import { type Run, timeAt } from "../id/run.ts";

/** What a sequencer has done. It is kept in memory, so it starts again whenever the object does. */
export class Tally {
  readonly counts = { since: Date.now(), calls: 0, ids: 0, leases: 0, writes: 0, carries: 0, rollbacks: 0 };
  #wasBehind = false;

  add(answer: Granted<Run | Slice | Slice[]> | Refusal): void {
    this.counts.calls++;
    if ("code" in answer) {
      if (answer.code === "clock_moved_backwards") this.#noteClock(true);
      return;
    }
    const { grant, behindMs } = answer;
    this.#noteClock(behindMs > 0);
    if (!("count" in grant)) {
      this.counts.leases++;
    } else {
      this.counts.ids += grant.count;
      this.counts.carries += timeAt(grant, grant.count - 1) - grant.time;
    }
  }

  /** A rollback counts once, however many calls meet it. */
  #noteClock(isBehind: boolean): void {
    if (isBehind && !this.#wasBehind) this.counts.rollbacks++;
    this.#wasBehind = isBehind;
  }
}
