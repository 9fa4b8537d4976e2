import { Deadline } from "../calls/deadline.ts";
import type { Issued } from "../id/run.ts";
import { Holder, type LeaseSource } from "../mint/holder.ts";

/** More than an isolate has requests for. A wider lease would let one caller's batches drain a pair's lane. */
const MAX_WIDTH = 64;

/** How long a request waits for the isolate's first lease. */
const LEASE_WAIT_MS = 2500;

/** Mints `source=edge` ids from the isolate's own lease. */
export class Edge {
  readonly #holder = new Holder({ least: 1, most: MAX_WIDTH });

  /** Undefined if the ids must be fetched: the lease is too narrow for them, or there is none to be had. */
  async mint(count: number, source: LeaseSource): Promise<Issued | undefined> {
    const holder = this.#holder;
    const issued = holder.take(count, source);
    if (issued || holder.isLive || holder.failure) return issued;
    await holder.when(() => holder.isLive, source, new Deadline(LEASE_WAIT_MS), 1).catch(() => {});
    return holder.take(count, source);
  }
}
