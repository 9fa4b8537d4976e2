const SECOND_MS = 1000;

/** How busy a sequencer is, so that Workers spread their calls only when it needs them to. */
export class LoadMeter {
  #second = 0;
  #calls = 0;
  #callsBefore = 0;

  /** Counts a call, and gives the calls of this second or the one before, whichever had more. */
  count(now: number): number {
    const second = Math.floor(now / SECOND_MS);
    if (second !== this.#second) {
      this.#callsBefore = second === this.#second + 1 ? this.#calls : 0;
      this.#second = second;
      this.#calls = 0;
    }
    return Math.max(++this.#calls, this.#callsBefore);
  }
}
