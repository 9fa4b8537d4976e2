/** How far ahead of the paced time an id may be dated. Callers wait for ids beyond it. */
export const MAX_LEAD_MS = 1000;

/** A forgiven rollback is repaid at this share of elapsed time, so ids return to true time under any load. */
const REPAY_RATE = 1 / 16;

/**
 * The time that a lead is measured from. With a healthy clock, it is the clock. When the clock steps
 * back it carries on from where it was, so a rollback limits the rate of ids and does not stop them.
 * Pace decides only who waits: uniqueness never rests on it.
 */
export class Pace {
  #reading: number;
  #forgivenMs = 0;

  constructor(reading: number) {
    this.#reading = reading;
  }

  /** Notes a clock reading. `lastIdTime` caps the paced time, so idling earns no credit. */
  at(now: number, lastIdTime: number): number {
    const elapsedMs = now - this.#reading;
    const owedMs = this.#forgivenMs - (elapsedMs < 0 ? elapsedMs : elapsedMs * REPAY_RATE);
    this.#reading = now;
    this.#forgivenMs = Math.max(0, Math.min(owedMs, lastIdTime - now));
    return now + Math.ceil(this.#forgivenMs);
  }
}
