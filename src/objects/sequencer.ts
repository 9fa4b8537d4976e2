import { DurableObject } from "cloudflare:workers";
import { leasedUntil, type Rectangle } from "../core/lease.ts";
import { type Granted, type Moment, NOTHING_SAVED, type Saved, Sequence } from "../core/sequence.ts";
import type { Refusal, Terms } from "../core/terms.ts";
import { type Layout, shapeOf } from "../id/layout.ts";
import type { Run } from "../id/run.ts";
import { REGISTRY_NAME, readState, writeState } from "./format.ts";
import type { Registry } from "./registry.ts";
import { Tally } from "./tally.ts";

export interface Status {
  readonly lastTimestamp: number;
  readonly reservedUntil: number;
  readonly leadMs: number;
  readonly leasedUntil: number;
  readonly counts: Tally["counts"];
}

type Ask<T> = (sequence: Sequence) => Granted<T> | Refusal;
type Answer<T> = Granted<T> | Refusal | Promise<Granted<T> | Refusal>;

/** The Durable Object of one datacenter/worker pair. It loads and stores; `Sequence` decides. */
export class Sequencer extends DurableObject<{ SNOWFLAKE_REGISTRY: DurableObjectNamespace<Registry> }> {
  #sequence: Sequence | undefined;
  readonly #tally = new Tally();

  grantIds(terms: Terms, count: number): Answer<Run> {
    return this.#serve(terms, (sequence) => sequence.grantIds(terms, count, moment()));
  }

  grantLease(terms: Terms, width: number): Answer<Rectangle> {
    return this.#serve(terms, (sequence) => sequence.grantLease(terms, width, moment()));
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
      counts: this.#tally.counts,
    };
  }

  #serve<T extends Run | Rectangle>(terms: Terms, ask: Ask<T>): Answer<T> {
    if (!this.#sequence) return this.#open(terms, ask).then((refusal) => refusal ?? this.#serve(terms, ask));
    const answer = ask(this.#sequence);
    this.#tally.add(answer);
    return answer;
  }

  async #open(terms: Terms, ask: Ask<unknown>): Promise<Refusal | undefined> {
    const { kv } = this.ctx.storage;
    const read = readState<Saved & Layout>(kv);
    if ("code" in read) return read;
    const layout = read.state ?? (await this.#pinLayout(terms, ask));
    if ("code" in layout) return layout;

    // Another call may have opened the sequence, and used it, while this one waited for the registry.
    const { epoch, bits } = layout;
    this.#sequence ??= new Sequence(shapeOf(layout), read.state ?? NOTHING_SAVED, (saved) => {
      writeState(kv, { ...saved, epoch, bits });
      this.#tally.counts.writes++;
    });
  }

  /** A pair with no state asks the registry whether the layout is the one in use. */
  async #pinLayout(terms: Terms, ask: Ask<unknown>): Promise<Layout | Refusal> {
    // A call that will be refused must not fix the layout: its settings may be the mistake.
    const rehearsal = ask(new Sequence(shapeOf(terms), NOTHING_SAVED, () => {}));
    return "code" in rehearsal
      ? rehearsal
      : this.env.SNOWFLAKE_REGISTRY.getByName(REGISTRY_NAME).pinLayout(terms);
  }
}

function moment(): Moment {
  return { now: Date.now(), random: Math.random() };
}
