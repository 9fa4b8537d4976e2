import { type Lease, WINDOW_MS } from "../core/lease.ts";
import { ANONYMOUS_LIMITS, widestLeaseOf } from "../core/limits.ts";
import type { Minter } from "../core/minter.ts";
import { type Shape, shapeOf } from "../id/layout.ts";
import type { Issued } from "../id/run.ts";

/** A lead that means the lease is too narrow for the demand. */
const SHORT_LEAD_MS = 250;

/** A new width is judged only after this many of its milliseconds are spent. */
const TRIAL_MS = 8;

/** One lease in a holder's hands: its time, its use so far, and what to ask for next. */
export class Holding {
  readonly lease: Lease;
  readonly shape: Shape;
  readonly #minter: Minter;
  readonly #offsetMs: number;
  readonly #startedAt: number;
  readonly #renewAt: number;
  readonly #shortLeadMs: number;
  #minted = 0;
  #short = false;

  /** `grantedAt` is the holder's clock reading that stands for the lease's `from`. */
  constructor(lease: Lease, minter: Minter, grantedAt: number) {
    this.lease = lease;
    this.shape = shapeOf(lease);
    this.#minter = minter;
    this.#offsetMs = lease.from - grantedAt;
    this.#startedAt = grantedAt;
    // In the lease's last window, so that the next ends later; at random, so that holders do not flock.
    this.#renewAt = lease.until - WINDOW_MS * (0.4 + Math.random() * 0.4);
    // A lead that an earlier burst left behind says nothing about this width while it shrinks.
    this.#shortLeadMs = Math.max(SHORT_LEAD_MS, minter.position - lease.from - 20);
  }

  /** The Unix ms that a reading of the holder's clock stands for. */
  timeAt(reading: number): number {
    return Math.floor(reading + this.#offsetMs);
  }

  take(count: number, now: number, maxLeadMs: number): Issued | undefined {
    const { lease } = this;
    const run = this.#minter.take(count, now, maxLeadMs);
    if (run) this.#minted += count;
    this.#short ||=
      count > lease.width * SHORT_LEAD_MS ||
      (this.#minted >= lease.width * TRIAL_MS && this.#minter.position - now > this.#shortLeadMs);
    return run && { shape: this.shape, pair: lease, run };
  }

  /** The width to renew with, or 0 while this lease will do. */
  wantedWidth(reading: number, widest: number): number {
    const { width, until } = this.lease;
    const wider =
      this.#short && Math.min(Math.max(ANONYMOUS_LIMITS.width, width * 8), widest, widestLeaseOf(this.shape));
    if (wider && wider > width) return wider;

    const now = this.timeAt(reading);
    const heldMs = reading - this.#startedAt;
    if (Math.max(now, this.#minter.position) < this.#renewAt || now < until - WINDOW_MS || heldMs < 1000) {
      return 0;
    }
    return Math.min(width, widest, Math.ceil((4 * this.#minted) / heldMs) || 1);
  }
}
