import type { Lease } from "../core/lease.ts";
import { quarterOf } from "../core/lease.ts";
import { Deadline } from "../holder/deadline.ts";
import { Holder } from "../holder/holder.ts";
import type { WaitUntil } from "../holder/runtime.ts";
import { invalid, SnowflakeError } from "../id/error.ts";
import type { Layout, Pair } from "../id/layout.ts";
import type { Issued } from "../id/run.ts";
import { sequencerName } from "../objects/format.ts";
import { OBJECT_DEADLINE_MS } from "./calls.ts";
import type { Env } from "./env.ts";
import { EventLog } from "./events.ts";
import { type Fields, type FieldsOf, fieldsFor } from "./fields.ts";
import { Nodes } from "./nodes.ts";
import { type Origin, Placement } from "./placement.ts";
import { Sequencers } from "./sequencers.ts";
import { checkFloor, readSettings, type Settings } from "./settings.ts";

/** The request at hand. */
export interface Caller extends Origin {
  readonly waitUntil: WaitUntil;
}

/** A request that may go to a sibling waits this long for each pair. */
const SIBLING_DEADLINE_MS = 2500;

/** More than an isolate has requests for. A wider lease would let one caller's batches drain a pair's lane. */
const MAX_EDGE_WIDTH = 64;

/** The refusals that are one object's own. A rollback under `reject` is not among them: it is meant to be seen. */
const SIBLING_MAY_SERVE = new Set(["pair_unavailable", "no_lease_available"]);

const services = new WeakMap<Env, Service>();

/** The isolate's service, made on its first request. Throws `misconfigured`. */
export function serviceOf(env: Env): Service {
  let service = services.get(env);
  if (!service) {
    service = new Service(env);
    services.set(env, service);
  }
  return service;
}

/** What HTTP and RPC both call. */
export class Service {
  readonly settings: Settings;
  readonly fields: Fields;
  readonly log = new EventLog();
  readonly sequencers: Sequencers;
  readonly nodes: Nodes;
  readonly #placement: Placement;
  readonly #holder: Holder;

  constructor(env: Env) {
    this.settings = readSettings(env);
    this.fields = fieldsFor(this.settings);
    this.sequencers = new Sequencers(env, this.settings, this.log);
    this.nodes = new Nodes(env, this.settings, this.log);
    this.#placement = new Placement(this.settings);
    this.#holder = new Holder({ least: 1, most: Math.min(MAX_EDGE_WIDTH, quarterOf(this.settings.shape)) });
  }

  layout(): Layout {
    checkFloor(this.settings);
    const { epoch, bits } = this.settings.shape;
    return { epoch, bits };
  }

  async ids(count: number, fields: Omit<FieldsOf<"rpcId">, "encoding">, caller: Caller): Promise<Issued> {
    const minted = fields.source === "edge" && (await this.#mint(count, fields, caller));
    if (minted) return minted;
    return this.#onPairs("ids", fields, caller, (pair, deadline) =>
      this.sequencers.ids(pair, count, deadline, caller.waitUntil),
    );
  }

  lease(fields: FieldsOf<"lease">, origin: Origin): Promise<Lease> {
    return this.#onPairs("leases", fields, origin, (pair, deadline) =>
      this.sequencers.lease(pair, fields.width, deadline),
    );
  }

  /** Ids from the isolate's own lease, or undefined if they must be fetched. */
  async #mint(
    count: number,
    { datacenter, worker }: Partial<Pair>,
    caller: Caller,
  ): Promise<Issued | undefined> {
    if ((datacenter ?? worker) !== undefined) {
      throw invalid("source=edge mints on the Worker's own pair, so datacenter and worker must be left out");
    }
    const holder = this.#holder;
    // An isolate's lease goes by the isolate's seed: by address, one caller could aim it at a drained pair.
    const lender = {
      ask: (width: number) => this.lease({ width }, { whereabouts: caller.whereabouts }),
      waitUntil: caller.waitUntil,
    };
    const issued = holder.take(count, lender);
    if (issued || holder.isLive || holder.failure) return issued;
    await holder.when(() => holder.isLive, lender, new Deadline(SIBLING_DEADLINE_MS), 1).catch(() => {});
    return holder.take(count, lender);
  }

  /** Tries each pair that may serve, until one does or refuses for a reason that the next would share. */
  async #onPairs<T>(
    purpose: "ids" | "leases",
    named: Partial<Pair>,
    origin: Origin,
    serve: (pair: Pair, deadline: Deadline) => Promise<T>,
  ): Promise<T> {
    if (named.worker !== undefined && named.datacenter === undefined)
      throw invalid("worker needs a datacenter too");
    checkFloor(this.settings);
    let failed: { pair: Pair; error: SnowflakeError } | undefined;
    for (const pair of this.#placement.pairsFor(purpose, named, origin)) {
      if (failed) {
        const details = { ...failed.pair, sibling: pair.worker, detail: failed.error.message };
        this.log.writeOnce("sibling_used", sequencerName(failed.pair), details);
      }
      try {
        return await serve(
          pair,
          new Deadline(named.worker === undefined ? SIBLING_DEADLINE_MS : OBJECT_DEADLINE_MS),
        );
      } catch (error) {
        if (!(error instanceof SnowflakeError && SIBLING_MAY_SERVE.has(error.code))) throw error;
        failed = { pair, error };
      }
    }
    throw failed?.error;
  }
}
