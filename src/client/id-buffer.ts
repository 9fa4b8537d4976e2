import type { Run } from "../id/run.ts";

/** The most ids that are minted before they are asked for. */
const MAX_IDS = 512;

/** At most this share of the ids that the holder is ahead by, so that what goes stale costs the lease little. */
const MAX_SHARE = 1 / 8;

/**
 * Minted ids that are already text, good until the clock passes their date. In a burst, most calls then
 * cost one clock reading and nothing else.
 */
export class IdBuffer {
  #ids: string[] = [];
  #next = 0;
  #madeAt = 0;
  #leadMs = 0;
  #mostNext = 1;

  take(): string | undefined {
    return this.#next < this.#ids.length && this.#isFresh ? this.#ids[this.#next++] : undefined;
  }

  /** How many ids to mint next: twice the last time, if those were all taken in time. */
  get nextSize(): number {
    return (
      (this.#next === this.#ids.length && this.#isFresh && Math.min(this.#next * 2, this.#mostNext)) || 1
    );
  }

  /** Replaces the ids with those of `run`, which was minted at `now`, and takes the first. */
  refill(ids: string[], { time, width, stride = 1 }: Run, now: number): string | undefined {
    this.#ids = ids;
    this.#next = 1;
    this.#madeAt = Date.now();
    this.#leadMs = Math.max(0, time - now);
    this.#mostNext = Math.min(MAX_IDS, Math.floor((1 + this.#leadMs / stride) * width * MAX_SHARE));
    return ids[0];
  }

  clear(): void {
    this.#ids = [];
  }

  get #isFresh(): boolean {
    const ageMs = Date.now() - this.#madeAt;
    return ageMs >= 0 && ageMs <= this.#leadMs;
  }
}
