import type { Lease } from "../core/lease.ts";
import { callLimitOf } from "../core/limits.ts";
import type { Granted } from "../core/sequence.ts";
import type { ClockPolicy, Refusal, Terms } from "../core/terms.ts";
import type { Deadline } from "../holder/deadline.ts";
import { Merger } from "../holder/merger.ts";
import type { WaitUntil } from "../holder/runtime.ts";
import type { Pair } from "../id/layout.ts";
import { type Issued, partOf, type Run } from "../id/run.ts";
import { sequencerName } from "../objects/format.ts";
import type { Sequencer, Status } from "../objects/sequencer.ts";
import { askObject, callObject, errorOf } from "./calls.ts";
import type { Env } from "./env.ts";
import type { EventLog } from "./events.ts";
import type { Settings } from "./settings.ts";

type Call<T> = (stub: DurableObjectStub<Sequencer>, terms: Terms) => PromiseLike<Granted<T> | Refusal>;

interface Served<T> {
  /** The pair that was asked, or its standby. */
  readonly pair: Pair;
  readonly grant: T;
}

/** What an isolate keeps for a pair: plain data, never a stub. */
interface Link {
  readonly label: string;
  readonly id: DurableObjectId;
  readonly merger: Merger<Served<Run>>;
}

/** An isolate keeps this many links; a layout can have far more pairs. */
const MAX_LINKS = 4096;

/** The Worker's side of the sequencers: merging, waiting out a lead, and the standby. */
export class Sequencers {
  readonly #namespace: Env["SNOWFLAKE_SEQUENCER"];
  readonly #settings: Settings;
  readonly #log: EventLog;
  readonly #links = new Map<string, Link>();

  constructor(env: Env, settings: Settings, log: EventLog) {
    this.#namespace = env.SNOWFLAKE_SEQUENCER;
    this.#settings = settings;
    this.#log = log;
  }

  async ids(pair: Pair, count: number, deadline: Deadline, waitUntil: WaitUntil): Promise<Issued> {
    const { label, merger } = this.#linkTo(pair);
    const share = await merger.take(count, deadline, waitUntil);
    if (!share) throw errorOf(label, { code: "busy", detail: "the request's turn did not come in time" });
    return {
      shape: this.#settings.shape,
      pair: share.value.pair,
      run: partOf(share.value.grant, share.offset, count),
    };
  }

  async lease(asked: Pair, width: number, deadline: Deadline): Promise<Lease> {
    const { pair, grant } = await this.#ask(asked, (stub, terms) => stub.grantLease(terms, width), deadline);
    const { epoch, bits } = this.#settings.shape;
    return {
      ...pair,
      from: grant.from,
      until: grant.until,
      firstSequence: grant.firstSequence,
      width,
      epoch,
      bits,
    };
  }

  status(pair: Pair): Promise<Status> {
    return askObject(this.#linkTo(pair).label, () => this.#stubOf(pair).status(), this.#log);
  }

  async #ask<T>(
    asked: Pair,
    call: Call<T>,
    deadline: Deadline,
    onWait?: (ms: number) => void,
  ): Promise<Served<T>> {
    let pair = asked;
    let { policy } = this.#settings;
    for (;;) {
      const { label } = this.#linkTo(pair);
      const answer = await callObject(
        label,
        () => call(this.#stubOf(pair), this.#terms(policy)),
        deadline,
        this.#log,
      );
      this.#report(pair, label, answer);
      if ("grant" in answer) return { pair, grant: answer.grant };

      const { code, retryAfterMs = 0 } = answer;
      if (code === "busy" && retryAfterMs < deadline.leftMs) {
        onWait?.(retryAfterMs);
        await deadline.sleep(retryAfterMs);
      } else if (code === "clock_moved_backwards" && policy === "standby") {
        pair = { datacenter: this.#settings.datacenters.standbyOf(pair.datacenter), worker: pair.worker };
        policy = "hold";
        this.#log.writeOnce("standby_used", label, { ...asked, standbyDatacenter: pair.datacenter });
      } else {
        throw errorOf(label, answer);
      }
    }
  }

  #report(pair: Pair, label: string, answer: Granted<unknown> | Refusal): void {
    if ("grant" in answer) {
      if (answer.behindMs > 0)
        this.#log.writeOnce("clock_moved_backwards", label, { ...pair, behindMs: answer.behindMs });
    } else if (answer.code === "clock_moved_backwards") {
      this.#log.writeOnce(answer.code, label, { ...pair, behindMs: answer.retryAfterMs });
    } else if (answer.code === "layout_changed") {
      this.#log.writeOnce(answer.code, "", { detail: answer.detail });
    }
  }

  #terms(policy: ClockPolicy): Terms {
    const { shape, notBefore } = this.#settings;
    return { epoch: shape.epoch, bits: shape.bits, policy, notBefore, sentAt: Date.now() };
  }

  #stubOf(pair: Pair): DurableObjectStub<Sequencer> {
    return this.#namespace.get(this.#linkTo(pair).id, {
      locationHint: this.#settings.datacenters.hintOf(pair.datacenter),
    });
  }

  #linkTo(pair: Pair): Link {
    const name = sequencerName(pair);
    let link = this.#links.get(name);
    if (!link) {
      const merger = new Merger<Served<Run>>(callLimitOf(this.#settings.shape), (count, deadline, holdLine) =>
        this.#ask(pair, (stub, terms) => stub.grantIds(terms, count), deadline, holdLine),
      );
      link = { label: `pair ${name}`, id: this.#namespace.idFromName(name), merger };
      if (this.#links.size === MAX_LINKS) this.#links.clear();
      this.#links.set(name, link);
    }
    return link;
  }
}
