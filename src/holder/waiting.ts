import type { Deadline } from "./deadline.ts";
import { inWorkers } from "./runtime.ts";

/**
 * Where callers wait for state that another caller changes. In Workers each looks for itself, on a
 * timer of its own, because a request that awaits another's promise is killed as hung.
 */
export class WaitingRoom {
  readonly #sleepers = new Set<() => void>();

  /** Tells the waiters to look again. */
  wake(): void {
    for (const wake of this.#sleepers) wake();
  }

  /** The first truthy result of `look`, or undefined at the deadline. */
  async until<T>(deadline: Deadline, look: () => T | false | undefined): Promise<T | undefined> {
    for (let looks = 0; ; looks++) {
      const found = look();
      if (found) return found;
      if (deadline.leftMs <= 0) return;
      // Looking costs CPU time, so a long wait looks less often.
      const ms = inWorkers() ? Math.min(10, 1 + (looks >> 3)) : 25;
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          this.#sleepers.delete(wake);
          clearTimeout(timer);
          resolve();
        };
        const timer = setTimeout(() => {
          deadline.spend(ms);
          wake();
        }, ms);
        if (!inWorkers()) this.#sleepers.add(wake);
      });
    }
  }
}
