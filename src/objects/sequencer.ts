import { DurableObject } from "cloudflare:workers";
import { leasedUntil, type Rectangle } from "../core/lease.ts";
import { type Granted, type Moment, NOTHING_SAVED, type Saved, Sequence } from "../core/sequence.ts";
import type { Refusal, Terms } from "../core/terms.ts";
import { type Layout, shapeOf } from "../id/layout.ts";
import { type Run, timeAt } from "../id/run.ts";
import { REGISTRY_NAME, readState, writeState } from "./format.ts";
import type { Registry } from "./registry.ts";

export interface Status {
  readonly lastTimestamp: number;
  readonly reservedUntil: number;
  readonly leadMs: number;
  readonly leasedUntil: number;
  /** Kept in memory, so they start again whenever the object does. */
  readonly counts: Record<"since" | "calls" | "ids" | "leases" | "writes" | "carries" | "rollbacks", number>;
}

type Answer<T> = Granted<T> | Refusal | Promise<Granted<T> | Refusal>;

/** The Durable Object of one datacenter/worker pair. It loads, stores and counts; `Sequence` decides. */
export class Sequencer extends DurableObject<{ SNOWFLAKE_REGISTRY: DurableObjectNamespace<Registry> }> {
  #sequence: Sequence | undefined;
  #wasBehind = false;
  readonly #counts = { since: Date.now(), calls: 0, ids: 0, leases: 0, writes: 0, carries: 0, rollbacks: 0 };

  grantIds(terms: Terms, count: number): Answer<Run> {
    return this.#serve(terms, (sequence, moment) => {
      const answer = sequence.grantIds(terms, count, moment);
      if ("grant" in answer) {
        this.#counts.ids += count;
        this.#counts.carries += timeAt(answer.grant, count - 1) - answer.grant.time;
      }
      return answer;
    });
  }

  grantLease(terms: Terms, width: number): Answer<Rectangle> {
    return this.#serve(terms, (sequence, moment) => {
      const answer = sequence.grantLease(terms, width, moment);
      if ("grant" in answer) this.#counts.leases++;
      return answer;
    });
  }

  status(): Status | Refusal {
    const read = readState<Saved>(this.ctx.storage.kv);
    if ("code" in read) return read;
    const saved = read.state ?? NOTHING_SAVED;
    return {
      lastTimestamp: saved.lastTimestamp,
      reservedUntil: saved.reservedUntil,
      leadMs: Math.max(0, (this.#sequence?.position ?? saved.reservedUntil) - Date.now()),
      leasedUntil: leasedUntil(saved),
      counts: this.#counts,
    };
  }

  #serve<T>(terms: Terms, grant: (sequence: Sequence, moment: Moment) => Granted<T> | Refusal): Answer<T> {
    if (!this.#sequence) return this.#open(terms).then((refusal) => refusal ?? this.#serve(terms, grant));
    const answer = grant(this.#sequence, { now: Date.now(), random: Math.random() });
    this.#counts.calls++;
    this.#noteClock(answer);
    return answer;
  }

  /** Loads the pair's state. A pair that has none first asks the registry whether the layout is the one in use. */
  async #open(terms: Terms): Promise<Refusal | undefined> {
    const { kv } = this.ctx.storage;
    const read = readState<Saved & Layout>(kv);
    if ("code" in read) return read;
    const layout: Layout | Refusal =
      read.state ?? (await this.env.SNOWFLAKE_REGISTRY.getByName(REGISTRY_NAME).pinLayout(terms));
    if ("code" in layout) return layout;

    // Another call may have opened the sequence, and used it, while this one waited for the registry.
    const { epoch, bits } = layout;
    this.#sequence ??= new Sequence(shapeOf(layout), read.state ?? NOTHING_SAVED, (saved) => {
      writeState(kv, { ...saved, epoch, bits });
      this.#counts.writes++;
    });
  }

  #noteClock(answer: Granted<unknown> | Refusal): void {
    if ("code" in answer && answer.code !== "clock_moved_backwards") return;
    const behind = "code" in answer || answer.behindMs > 0;
    if (behind && !this.#wasBehind) this.#counts.rollbacks++;
    this.#wasBehind = behind;
  }
}
