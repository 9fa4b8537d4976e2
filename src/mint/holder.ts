import type { Deadline } from "../calls/deadline.ts";
import { backoffMs, isTransient } from "../calls/retry.ts";
import { IN_WORKERS, type WaitUntil } from "../calls/runtime.ts";
import { type Lease, WINDOW_MS } from "../core/lease.ts";
import { MAX_LEAD_MS } from "../core/limits.ts";
import { Minter } from "../core/minter.ts";
import { SnowflakeError } from "../id/error.ts";
import type { Issued } from "../id/run.ts";
import { createClock } from "./clock.ts";
import { Holding } from "./holding.ts";

export interface Widths {
  readonly least: number;
  readonly most: number;
}

/** One try for a lease. It ends in bounded time, and rejects only with a `SnowflakeError`. */
export type AskLease = (width: number) => Promise<Lease>;

/** What the request at hand lends the holder, which itself outlives requests. */
export interface LeaseSource {
  readonly ask: AskLease;
  readonly waitUntil?: WaitUntil | undefined;
}

/** In Workers a renewal may vanish with its request, so after this long another may start. */
const RENEWAL_MARK_MS = 1000;

/** The most that a slow reply, or a sleep during one, may backdate a lease's ids. */
const MAX_LAG_MS = 1000;

/** Keeps a lease live and wide enough, and mints from it. It renews only when called, and sets no timer. */
export class Holder {
  readonly #widths: Widths;
  readonly #clock = createClock();
  readonly #renewal: { work?: Promise<void> | undefined } = {};
  #minter: Minter | undefined;
  #holding: Holding | undefined;
  #widest: number;
  /** No renewal starts before this reading: one is under way, or the last one failed. */
  #quietUntil = 0;
  /** When the wait after a failure ends; 0 if there is none. */
  #retryAt = 0;
  /** The last renewal's error, if it failed. */
  #failure: { error: SnowflakeError; inRow: number } | undefined;
  #failures = 0;
  #isWidening = false;

  constructor(widths: Widths) {
    this.#widths = widths;
    this.#widest = widths.most;
  }

  get lease(): Lease | undefined {
    return this.#holding?.lease;
  }

  get failure(): SnowflakeError | undefined {
    return this.#failure?.error;
  }

  get isLive(): boolean {
    return !!this.#holding && this.#holding.timeAt(this.#clock()) < this.#holding.lease.until;
  }

  /** `count` ids dated now, if the lease has them within `maxLeadMs`. Starts a renewal if one is due. */
  take(count: number, source: LeaseSource, maxLeadMs = MAX_LEAD_MS): Issued | undefined {
    const reading = this.#clock();
    // Lead that is saved for a wider lease buys many times the ids.
    const leadMs = this.#isWidening ? maxLeadMs / 2 : maxLeadMs;
    const issued = this.#holding?.take(count, this.#holding.timeAt(reading), leadMs);
    this.renewIfDue(source, reading);
    return issued;
  }

  /** The next id that the last lease has left, however long ago that lease ended. */
  takeBackdated(): Issued | undefined {
    return this.#minter && this.#holding?.take(1, this.#minter.position, Infinity);
  }

  /** Waits for `look` to succeed, renewing meanwhile. With no live lease, gives up after `attempts` failures. */
  async when<T>(
    look: () => T | false | undefined,
    source: LeaseSource,
    deadline: Deadline,
    attempts: number,
  ): Promise<T> {
    const failuresBefore = this.#failures;
    const found = await deadline.until(() => {
      const found = look();
      const error = this.failure;
      if (!found && error && !this.isLive) {
        const hasTriedEnough = this.#failures - failuresBefore >= (isTransient(error) ? attempts : 1);
        const nextTryIsTooLate = this.#retryAt > this.#clock() + Math.max(0, deadline.leftMs);
        if (hasTriedEnough || nextTryIsTooLate) throw error;
      }
      this.renewIfDue(source);
      return found;
    }, this.#renewal);
    if (found) return found;
    throw this.isLive
      ? exhausted(this.failure)
      : new SnowflakeError("timeout", "no lease came in time", { cause: this.failure });
  }

  renewIfDue(source: LeaseSource, reading = this.#clock()): void {
    if (reading < this.#quietUntil) return;
    const width = this.#holding?.wantedWidth(reading, this.#widest) ?? 1;
    if (!width) return;
    this.#renewal.work = this.#renew(source.ask, Math.max(width, this.#widths.least), reading);
    source.waitUntil?.(this.#renewal.work);
  }

  async #renew(ask: AskLease, width: number, askedAt: number): Promise<void> {
    this.#quietUntil = askedAt + (IN_WORKERS ? RENEWAL_MARK_MS : Infinity);
    this.#retryAt = 0;
    this.#isWidening = width > (this.lease?.width ?? width);
    try {
      this.#adopt(await ask(width), Math.min(this.#clock(), askedAt + MAX_LAG_MS));
      this.#failure = undefined;
    } catch (error) {
      this.#fail(error as SnowflakeError, width);
    }
    this.#quietUntil = this.#retryAt;
    this.#renewal.work = undefined;
    this.#isWidening = false;
  }

  #adopt(lease: Lease, grantedAt: number): void {
    if (this.#minter?.moveTo(lease) === false) throw exhausted();
    this.#minter ??= new Minter(lease);
    // Each window has a new lane, so a width that was refused is worth asking for again.
    if (lease.until !== this.lease?.until) this.#widest = this.#widths.most;
    this.#holding = new Holding(lease, this.#minter, grantedAt);
  }

  #fail(error: SnowflakeError, width: number): void {
    const { least } = this.#widths;
    if (width > least && (error.code === "no_lease_available" || error.code === "key_required")) {
      this.#widest = Math.max(least, width >> 3);
      return;
    }
    this.#failures++;
    this.#failure = { error, inRow: (this.#failure?.inRow ?? 0) + 1 };
    // A clock that is wrong by a year asks for a year's wait, but may be set right at any moment.
    this.#retryAt = this.#clock() + Math.min(WINDOW_MS, backoffMs(this.#failure.inRow, error.retryAfterMs));
  }
}

export function exhausted(cause?: unknown): SnowflakeError {
  return new SnowflakeError(
    "lease_exhausted",
    "the lease is used up: mint more slowly, or set a larger width",
    { cause },
  );
}
