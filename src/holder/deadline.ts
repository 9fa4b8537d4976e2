import { sleep } from "./runtime.ts";

/** The time that one call has left. Timers that ran count too, so it ends even if the clock stands still. */
export class Deadline {
  readonly #endsAt: number;
  #unsleptMs: number;

  constructor(ms: number) {
    this.#endsAt = performance.now() + ms;
    this.#unsleptMs = ms;
  }

  get leftMs(): number {
    return Math.min(this.#unsleptMs, this.#endsAt - performance.now());
  }

  spend(ms: number): void {
    this.#unsleptMs -= ms;
  }

  sleep(ms: number): Promise<void> {
    this.spend(ms);
    return sleep(ms);
  }

  /** Settles as `work` does, or rejects with `late()` at the deadline. */
  race<T>(work: PromiseLike<T>, late: () => Error): Promise<T> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#unsleptMs = 0;
        reject(late());
      }, this.leftMs);
      work.then(resolve, reject).then(() => clearTimeout(timer));
    });
  }
}
