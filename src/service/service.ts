import { Deadline } from "../calls/deadline.ts";
import type { WaitUntil } from "../calls/runtime.ts";
import { horizonOf } from "../core/day-ledger.ts";
import { lanesOf } from "../core/lanes.ts";
import type { DayLeases, Lease } from "../core/lease.ts";
import { invalid, SnowflakeError } from "../id/error.ts";
import type { Layout, Pair } from "../id/layout.ts";
import type { Issued } from "../id/run.ts";
import { sequencerName } from "../objects/format.ts";
import { checkPresent, readSettings, type Settings } from "../settings/settings.ts";
import { Edge } from "./edge.ts";
import type { Env } from "./env.ts";
import { EventLog } from "./events.ts";
import { type Fields, type FieldsOf, fieldsFor } from "./fields.ts";
import { Nodes } from "./nodes.ts";
import { OBJECT_DEADLINE_MS } from "./object-calls.ts";
import { PairClient, type Wiring } from "./pair-client.ts";
import { type Origin, Placement, type Purpose } from "./placement.ts";
import { signed } from "./signing.ts";

/** The request at hand. */
export interface Caller extends Origin {
  readonly waitUntil: WaitUntil;
  /** It came over HTTP with no key. */
  readonly isAnonymous?: boolean;
}

type LeaseCaller = Omit<Caller, "waitUntil">;

type Serve<T> = (pair: Pair, deadline: Deadline) => Promise<T>;

/** A request that may go to a sibling waits this long for each pair. */
const SIBLING_DEADLINE_MS = 2500;

/** An isolate keeps this many clients; a layout can have far more pairs. */
const MAX_CLIENTS = 4096;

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
  readonly nodes: Nodes;
  readonly #log = new EventLog();
  readonly #placement: Placement;
  readonly #edge = new Edge();
  readonly #wiring: Wiring;
  readonly #clients = new Map<number, PairClient>();

  constructor(env: Env) {
    this.settings = readSettings(env);
    this.fields = fieldsFor(this.settings);
    this.#wiring = {
      namespace: env.SNOWFLAKE_SEQUENCER,
      settings: this.settings,
      log: this.#log,
      clientOf: (pair) => this.clientOf(pair),
    };
    this.nodes = new Nodes(env, this.settings, this.#log);
    this.#placement = new Placement(this.settings);
  }

  layout(): Layout {
    checkPresent(this.settings);
    const { epoch, bits } = this.settings.shape;
    return { epoch, bits };
  }

  ids(count: number, fields: Omit<FieldsOf<"rpcId">, "encoding">, caller: Caller): Promise<Issued> {
    const fetched = (): Promise<Issued> =>
      this.#route("ids", fields, caller, (pair, deadline) =>
        this.clientOf(pair).ids(count, deadline, caller.waitUntil),
      );
    return fields.source === "edge"
      ? this.#mint(count, fields, caller).then((minted) => minted ?? fetched())
      : fetched();
  }

  async lease(fields: FieldsOf<"lease">, caller: LeaseCaller): Promise<Lease> {
    const { shape, signingKeys } = this.settings;
    if (lanesOf(shape).burst === 0)
      throw invalid(`the layout ${shape.bits} has no leases, which need 2 sequence bits. Fetch ids instead`);
    const request = { width: fields.width, isAnonymous: caller.isAnonymous };
    const lease = await this.#route("leases", fields, caller, (pair, deadline) =>
      this.clientOf(pair).lease(request, deadline),
    );
    return signed(lease, signingKeys[0]);
  }

  async dayLeases(fields: FieldsOf<"dayLeases">, caller: LeaseCaller): Promise<DayLeases> {
    const { shape, signingKeys, dayLeasesFrom } = this.settings;
    const { days, after, stride, width } = fields;
    if (lanesOf(shape).day === 0)
      throw invalid(`the layout ${shape.bits} has no day leases, which need 6 sequence bits. Use /leases`);
    const now = Date.now();
    if (after >= horizonOf(now, days)) return { now, leases: [] };
    checkPresent(this.settings);
    if (now < dayLeasesFrom) {
      const detail = `day leases begin at ${new Date(dayLeasesFrom).toISOString()}: see SNOWFLAKE_DAY_LEASES_FROM`;
      throw new SnowflakeError("no_lease_available", detail, { retryAfterMs: dayLeasesFrom - now });
    }
    const request = { days, after, stride, width, isAnonymous: caller.isAnonymous };
    const granted = await this.#route("days", fields, caller, (pair, deadline) =>
      this.clientOf(pair).dayLeases(request, deadline),
    );
    const leases = await Promise.all(granted.map((lease) => signed(lease, signingKeys[0])));
    return { now: Date.now(), leases };
  }

  clientOf({ datacenter, worker }: Pair): PairClient {
    const key = datacenter * this.settings.shape.workers + worker;
    let client = this.#clients.get(key);
    if (!client) {
      client = new PairClient({ datacenter, worker }, this.#wiring);
      if (this.#clients.size === MAX_CLIENTS) this.#clients.clear();
      this.#clients.set(key, client);
    }
    return client;
  }

  #mint(count: number, { datacenter, worker }: Partial<Pair>, caller: Caller): Promise<Issued | undefined> {
    if ((datacenter ?? worker) !== undefined) {
      throw invalid("source=edge mints on the Worker's own pair, so datacenter and worker must be left out");
    }
    // With no address, so that a caller cannot aim the isolate at a pair that it has drained.
    const isolate = { whereabouts: caller.whereabouts, isAnonymous: true };
    const source = {
      ask: (width: number): Promise<Lease> => this.lease({ width }, isolate),
      askDays: (fields: Omit<FieldsOf<"dayLeases">, keyof Pair>): Promise<DayLeases> =>
        this.dayLeases(fields, isolate),
      waitUntil: caller.waitUntil,
    };
    return this.#edge.mint(count, source);
  }

  /** A pair that is named in full is never left for another. */
  #route<T>(
    purpose: Purpose,
    { datacenter, worker }: Partial<Pair>,
    origin: Origin,
    serve: Serve<T>,
  ): Promise<T> {
    checkPresent(this.settings);
    if (worker === undefined) {
      return this.#onPairs(this.#placement.pairsFor(purpose, datacenter, origin), serve);
    }
    if (datacenter === undefined) throw invalid("worker needs a datacenter too");
    return serve({ datacenter, worker }, new Deadline(OBJECT_DEADLINE_MS));
  }

  /** Tries each pair that may serve, until one does or refuses for a reason that the next would share. */
  async #onPairs<T>(pairs: Iterable<Pair>, serve: Serve<T>): Promise<T> {
    let failed: { pair: Pair; error: SnowflakeError } | undefined;
    for (const pair of pairs) {
      if (failed) {
        const details = { ...failed.pair, sibling: pair.worker, detail: failed.error.message };
        this.#log.writeOnce("sibling_used", sequencerName(failed.pair), details);
      }
      try {
        return await serve(pair, new Deadline(SIBLING_DEADLINE_MS));
      } catch (error) {
        if (!(error instanceof SnowflakeError && SIBLING_MAY_SERVE.has(error.code))) throw error;
        failed = { pair, error };
      }
    }
    throw failed?.error;
  }
}
