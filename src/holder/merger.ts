import { createClock } from "./clock.ts";
import type { Deadline } from "./deadline.ts";
import { inWorkers, sleep, type WaitUntil } from "./runtime.ts";
import { WaitingRoom } from "./waiting.ts";

/** Asks for `count` ids. One that must wait before it asks again keeps its turn with `holdLine`. */
export type Send<T> = (count: number, deadline: Deadline, holdLine: (ms: number) => void) => Promise<T>;

type Outcome<T> = { value: T } | { error: unknown };

interface Batch<T> {
  count: number;
  members: number;
  sent?: true;
  outcome?: Outcome<T>;
  /** Outside Workers, the first member's wait serves them all. */
  shared?: Promise<Outcome<T> | undefined>;
}

/** A call holds up the next for this long at most, so neither a far object nor a cancelled request jams the line. */
const TURN_MS = 25;

/** While callers come alone, one call in this many still pauses to see whether others would join. */
const PROBE_EVERY = 64;

/** Lets concurrent callers share one call. Only an unsent call is joined, so no id predates its request. */
export class Merger<T> {
  readonly #limit: number;
  readonly #send: Send<T>;
  readonly #clock = createClock();
  readonly #room = new WaitingRoom();
  /** Oldest first. */
  readonly #unsent: Batch<T>[] = [];
  #line = { freeAt: 0 };
  #loneCalls = 1;

  constructor(limit: number, send: Send<T>) {
    this.#limit = limit;
    this.#send = send;
  }

  /** A call's result, and where this caller's `count` ids begin in it. Undefined at the deadline. */
  async take(
    count: number,
    deadline: Deadline,
    waitUntil?: WaitUntil,
  ): Promise<{ value: T; offset: number } | undefined> {
    let batch = this.#unsent.at(-1);
    if (!batch || batch.count + count > this.#limit) {
      batch = { count: 0, members: 0 };
      this.#unsent.push(batch);
    }
    const offset = batch.count;
    batch.count += count;
    batch.members++;

    const waiting = batch.shared ?? this.#await(batch, deadline, waitUntil);
    if (!inWorkers()) batch.shared = waiting;
    const outcome = await waiting;
    if (outcome && "error" in outcome) throw outcome.error;
    return outcome && { value: outcome.value, offset };
  }

  /** Whichever member first finds it the batch's turn sends it, so it does not depend on any one of them. */
  async #await(batch: Batch<T>, deadline: Deadline, waitUntil?: WaitUntil): Promise<Outcome<T> | undefined> {
    // A microtask lets in the calls of this tick, and a timer the requests that have already arrived.
    await (inWorkers() && batch.members === 1 && this.#loneCalls % PROBE_EVERY === 0 ? sleep(0) : 0);
    let sending: Promise<void> | undefined;
    await this.#room.until(deadline, () => {
      if (this.#isTurnOf(batch)) sending = this.#dispatch(batch, deadline);
      return sending ? true : batch.outcome;
    });
    if (sending && batch.members > 1) waitUntil?.(sending);
    await sending;
    this.#dequeue(batch);
    return batch.outcome;
  }

  /** A batch passes those before it after a while, since all their members may have been cancelled. */
  #isTurnOf(batch: Batch<T>): boolean {
    return !batch.sent && this.#clock() >= this.#line.freeAt + this.#unsent.indexOf(batch) * TURN_MS;
  }

  /** Closes a batch that is sent or given up, and those before it. Their members can still send them. */
  #dequeue(batch: Batch<T>): void {
    this.#unsent.splice(0, this.#unsent.indexOf(batch) + 1);
  }

  async #dispatch(batch: Batch<T>, deadline: Deadline): Promise<void> {
    batch.sent = true;
    this.#dequeue(batch);
    this.#loneCalls = batch.members > 1 ? 0 : this.#loneCalls + 1;

    const line = { freeAt: 0 };
    const holdLine = (ms: number): void => {
      this.#line = line;
      line.freeAt = this.#clock() + ms + TURN_MS;
    };
    holdLine(0);
    try {
      batch.outcome = { value: await this.#send(batch.count, deadline, holdLine) };
    } catch (error) {
      batch.outcome = { error };
    }
    line.freeAt = this.#clock();
    this.#room.wake();
  }
}
