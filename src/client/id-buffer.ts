/** The most ids that are minted ahead of being asked for. */
const MAX_IDS = 128;

/** At most this share of a millisecond's ids, so that what goes stale costs the lease little. */
const MAX_SHARE = 1 / 8;

/**
 * Minted ids that are already text, good until the wall clock next ticks. In a burst, most calls then
 * cost one clock reading and nothing else.
 */
export class IdBuffer {
  #ids: string[] = [];
  #next = 0;
  #madeAt = 0;
  #width = 0;

  take(): string | undefined {
    return this.#next < this.#ids.length && Date.now() === this.#madeAt ? this.#ids[this.#next++] : undefined;
  }

  /** How many ids to mint next: twice the last time, while they are all taken. */
  get nextSize(): number {
    const wereAllTaken = this.#next === this.#ids.length;
    return (wereAllTaken && Math.min(this.#next * 2, Math.floor(this.#width * MAX_SHARE), MAX_IDS)) || 1;
  }

  /** Replaces the ids with new ones from a lease of `width`, and takes the first. */
  refill(ids: string[] = [], width = 0): string | undefined {
    this.#ids = ids;
    this.#width = width;
    this.#madeAt = ids.length > 1 ? Date.now() : 0;
    this.#next = 1;
    return ids[0];
  }
}
