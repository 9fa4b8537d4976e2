import type { Deadline } from "../calls/deadline.ts";
import { createGather } from "../calls/gather.ts";
import { createMerger, type Merger } from "../calls/merger.ts";
import type { WaitUntil } from "../calls/runtime.ts";
import type { BurstRequest } from "../core/burst-ledger.ts";
import type { DayRequest, DaySlice } from "../core/day-ledger.ts";
import type { DayLease, Lease } from "../core/lease.ts";
import { callLimitOf } from "../core/limits.ts";
import type { Granted } from "../core/sequence.ts";
import type { ClockPolicy, Refusal, Terms } from "../core/terms.ts";
import type { Pair } from "../id/layout.ts";
import { type Issued, partOf, type Run } from "../id/run.ts";
import { sequencerName } from "../objects/format.ts";
import type { Sequencer, Status } from "../objects/sequencer.ts";
import type { Settings } from "../settings/settings.ts";
import type { Env } from "./env.ts";
import type { EventLog } from "./events.ts";
import { askObject, callObject, errorOf } from "./object-calls.ts";

/** What every client of an isolate shares. */
export interface Wiring {
  readonly namespace: Env["SNOWFLAKE_SEQUENCER"];
  readonly settings: Settings;
  readonly log: EventLog;
  clientOf(pair: Pair): PairClient;
}

interface Asking<T> {
  call(stub: DurableObjectStub<Sequencer>, terms: Terms): PromiseLike<Granted<T> | Refusal>;
  readonly deadline: Deadline;
  readonly onWait?: (ms: number) => void;
}

interface Served<T> {
  /** The pair that was asked, or its standby. */
  readonly pair: Pair;
  readonly grant: T;
}

/** An isolate's way to one sequencer: merging, waiting out a lead, and the standby. It keeps no stub. */
export class PairClient {
  readonly #pair: Pair;
  readonly #wiring: Wiring;
  readonly #label: string;
  readonly #id: DurableObjectId;
  readonly #merge: Merger<Served<Run>>;
  /** A hint counts only when the object is created, so it is dropped once the object has answered. */
  #placing: DurableObjectNamespaceGetDurableObjectOptions | undefined;

  constructor(pair: Pair, wiring: Wiring) {
    const { namespace, settings } = wiring;
    this.#pair = pair;
    this.#wiring = wiring;
    this.#label = `pair ${sequencerName(pair)}`;
    this.#id = namespace.idFromName(sequencerName(pair));
    this.#placing = { locationHint: settings.datacenters.hintOf(pair.datacenter) };
    this.#merge = createMerger(
      callLimitOf(settings.shape),
      (count, deadline, onWait) =>
        this.#ask({ call: (stub, terms) => stub.grantIds(terms, count), deadline, onWait }),
      createGather(),
    );
  }

  async ids(count: number, deadline: Deadline, waitUntil: WaitUntil): Promise<Issued> {
    const share = await this.#merge(count, deadline, waitUntil);
    if (!share) throw errorOf(this.#label, { code: "busy", detail: "it did not answer in time" });
    const [{ pair, grant }, offset] = share;
    return { shape: this.#wiring.settings.shape, pair, run: partOf(grant, offset, count) };
  }

  async lease({ width, isAnonymous }: BurstRequest, deadline: Deadline): Promise<Lease> {
    const { pair, grant } = await this.#ask({
      call: (stub, terms) => stub.grantLease(terms, width, isAnonymous),
      deadline,
    });
    const { epoch, bits } = this.#wiring.settings.shape;
    return { ...pair, ...grant, epoch, bits };
  }

  async dayLeases(request: DayRequest, deadline: Deadline): Promise<DayLease[]> {
    const { pair, grant } = await this.#ask<DaySlice[]>({
      call: (stub, terms) => stub.grantDays(terms, request),
      deadline,
    });
    const { epoch, bits } = this.#wiring.settings.shape;
    return grant.map((slice) => ({ ...pair, ...slice, epoch, bits }));
  }

  status(): Promise<Status> {
    return askObject(this.#label, () => this.#stub().status(), this.#wiring.log);
  }

  async #ask<T>(asking: Asking<T>, policy: ClockPolicy = this.#wiring.settings.policy): Promise<Served<T>> {
    const { settings, log } = this.#wiring;
    const { deadline } = asking;
    const { epoch, bits } = settings.shape;
    const { notBefore, dayLeasesFrom } = settings;
    const call = (): PromiseLike<Granted<T> | Refusal> =>
      asking.call(this.#stub(), { epoch, bits, policy, notBefore, dayLeasesFrom, sentAt: Date.now() });

    for (;;) {
      const answer = await callObject(this.#label, call, deadline, log);
      if ("grant" in answer) {
        this.#placing = undefined;
        if (answer.behindMs > 0) this.#logRollback(answer.behindMs);
        return { pair: this.#pair, grant: answer.grant };
      }

      const { code, detail, retryAfterMs = 0 } = answer;
      if (code === "layout_changed") log.writeOnce(code, "", { detail });
      if (code === "clock_moved_backwards") this.#logRollback(retryAfterMs);
      if (code === "clock_moved_backwards" && policy === "standby") {
        return this.#standby().#ask(asking, "hold");
      }
      if (code !== "busy" || retryAfterMs >= deadline.leftMs) throw errorOf(this.#label, answer);
      asking.onWait?.(retryAfterMs);
      await deadline.sleep(retryAfterMs);
    }
  }

  #standby(): PairClient {
    const { settings, log } = this.#wiring;
    const datacenter = settings.datacenters.standbyOf(this.#pair.datacenter);
    log.writeOnce("standby_used", this.#label, { ...this.#pair, standbyDatacenter: datacenter });
    return this.#wiring.clientOf({ datacenter, worker: this.#pair.worker });
  }

  #logRollback(behindMs: number): void {
    this.#wiring.log.writeOnce("clock_moved_backwards", this.#label, { ...this.#pair, behindMs });
  }

  #stub(): DurableObjectStub<Sequencer> {
    return this.#wiring.namespace.get(this.#id, this.#placing);
  }
}
