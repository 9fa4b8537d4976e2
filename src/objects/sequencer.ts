import { DurableObject } from "cloudflare:workers";
import { burstsUntil } from "../core/burst-ledger.ts";
import { type DayRequest, type DaySlice, daysUntil } from "../core/day-ledger.ts";
import type { Slice } from "../core/lease.ts";
import { type Granted, type Moment, NOTHING_SAVED, Sequence } from "../core/sequence.ts";
import type { Refusal, Terms } from "../core/terms.ts";
import { type Layout, shapeOf } from "../id/layout.ts";
import type { Run } from "../id/run.ts";
import { REGISTRY_NAME, readSequencerState, writeState } from "./format.ts";
import { LoadMeter } from "./load.ts";
import type { Registry } from "./registry.ts";
import { Tally } from "./tally.ts";

export interface Status {
  readonly lastTimestamp: number;
  readonly reservedUntil: number;
  readonly leadMs: number;
  readonly leasedUntil: number;
  readonly counts: Tally["counts"];
}

export interface Served<T> extends Granted<T> {
  /** The sequencer's calls a second. */
  readonly load: number;
}

type Ask<T> = (sequence: Sequence) => Granted<T> | Refusal;
type Answer<T> = Served<T> | Refusal | Promise<Served<T> | Refusal>;

/** The Durable Object of one datacenter/worker pair. It loads and stores; `Sequence` decides. */
export class Sequencer extends DurableObject<{ SNOWFLAKE_REGISTRY: DurableObjectNamespace<Registry> }> {
  #sequence: Sequence | undefined;
  readonly #tally = new Tally();
  readonly #load = new LoadMeter();

  grantIds(terms: Terms, count: number): Answer<Run> {
    return this.#serve(terms, (sequence) => sequence.grantIds(terms, count, moment()));
  }

  grantLease(terms: Terms, width: number, isAnonymous?: boolean): Answer<Slice> {
    return this.#serve(terms, (sequence) => sequence.grantLease(terms, { width, isAnonymous }, moment()));
  }

  /** A method of its own: during a deploy, an old instance must fail this call rather than misread it. */
  grantDays(terms: Terms, request: DayRequest): Answer<DaySlice[]> {
    return this.#serve(terms, (sequence) => sequence.grantDays(terms, request, moment()));
  }

  status(): Status | Refusal {
    const read = readSequencerState(this.ctx.storage.kv);
    if ("code" in read) return read;
    const saved = read.state ?? NOTHING_SAVED;
    return {
      lastTimestamp: saved.lastTimestamp,
      reservedUntil: saved.reservedUntil,
      leadMs: Math.max(0, (this.#sequence?.position ?? saved.reservedUntil) - Date.now()),
      leasedUntil: Math.max(burstsUntil(saved), daysUntil(saved)),
      counts: this.#tally.counts,
    };
  }

  #serve<T extends Run | Slice | DaySlice[]>(terms: Terms, ask: Ask<T>): Answer<T> {
    if (!this.#sequence) return this.#open(terms, ask).then((refusal) => refusal ?? this.#serve(terms, ask));
    const answer = ask(this.#sequence);
    this.#tally.add(answer);
    const load = this.#load.count(Date.now());
    return "code" in answer ? answer : { grant: answer.grant, behindMs: answer.behindMs, load };
  }

  async #open(terms: Terms, ask: Ask<unknown>): Promise<Refusal | undefined> {
    const { kv } = this.ctx.storage;
    const read = readSequencerState(kv);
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
