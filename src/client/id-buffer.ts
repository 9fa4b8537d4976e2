import type { Notation } from "../id/encoding.ts";
import type { Issued } from "../id/run.ts";
import { idsOf } from "../id/run-text.ts";

/**
 * Minted ids that are already text, good until the wall clock next ticks. In a burst, most calls then
 * cost one clock reading and nothing else.
 */
export class IdBuffer {
  readonly #notation: Notation;
  #ids: string[] = [];
  #next = 0;
  #madeAt = 0;

  constructor(notation: Notation) {
    this.#notation = notation;
  }

  take(): string | undefined {
    return this.#next < this.#ids.length && Date.now() === this.#madeAt ? this.#ids[this.#next++] : undefined;
  }

  /** How many ids to mint next: more while they sell out, but so few that what goes stale costs the lease little. */
  orderFor(width = 0): number {
    const soldOut = this.#next === this.#ids.length && Date.now() === this.#madeAt;
    return (soldOut && Math.min(this.#next * 2, width >> 3, 128)) || 1;
  }

  /** Replaces the buffer, and takes its first id. */
  refill(issued: Issued | undefined): string | undefined {
    this.#ids = issued ? idsOf(issued, this.#notation) : [];
    this.#madeAt = Date.now();
    this.#next = issued ? 1 : 0;
    return this.#ids[0];
  }
}
