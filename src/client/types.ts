import type { WaitUntil } from "../calls/runtime.ts";
import type { Lease } from "../core/lease.ts";
import type { Encoding } from "../id/encoding.ts";
import type { Layout, Pair } from "../id/layout.ts";

/** What the client needs of a service binding. */
export interface Binding {
  nextIds(count: number, fields: Partial<Pair> & { encoding?: Encoding }): PromiseLike<string[]>;
  lease(fields: Partial<Pair> & { width?: number }): PromiseLike<Lease>;
  claimNode(name: string): PromiseLike<Pair>;
  layout(): PromiseLike<Layout>;
}

export interface ClientOptions extends Partial<Pair> {
  /** The service's address. It may be relative, for an app's backend that relays to the service. */
  readonly url?: string | URL;
  /** A service binding, in place of `url`. A plain `Fetcher`, as `wrangler types` declares it, will do. */
  readonly binding?: Binding | { fetch: unknown };
  readonly apiKey?: string;
  /** A name that owns a pair, in place of `datacenter` and `worker`. By URL it needs `apiKey`. */
  readonly node?: string;
  readonly encoding?: Encoding;
  /** The narrowest lease to ask for, in ids a millisecond. Default 1. */
  readonly width?: number;
  readonly headers?: ConstructorParameters<typeof Headers>[0];
  readonly fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** The longest that a call takes, retries included. Default 10,000. */
  readonly timeoutMs?: number;
  /** In Workers, keeps a renewal going after the reply: `waitUntil` from `cloudflare:workers`. */
  readonly waitUntil?: WaitUntil;
  /** After `ready()`, renew while idle too. Default on with `url`, except in Workers. */
  readonly keepAlive?: boolean;
  /** What `mintSync` does with no live lease: throw, or use what is left of the last one, dated in it. */
  readonly whenExpired?: "throw" | "backdate";
}

export interface CallOptions {
  /** Rejects this call with the signal's reason. A request that other calls share goes on. */
  readonly signal?: AbortSignal;

  /** In place of the client's, for this call. */
  readonly waitUntil?: WaitUntil;
}

export interface Client {
  /** An id from the sequencer, ordered on its pair. Concurrent calls share a request. */
  nextId(options?: CallOptions): Promise<string>;
  /** `count` rising ids from the sequencer. */
  nextIds(count: number, options?: CallOptions): Promise<string[]>;
  /** An id made here. Waits only for a lease, or when it is a second ahead. */
  mint(options?: CallOptions): Promise<string>;
  /** An id made here, at once. Throws if no lease is live: await `ready()` first. */
  mintSync(options?: Pick<CallOptions, "waitUntil">): string;
  /** Resolves once a lease is live. */
  ready(options?: CallOptions): Promise<void>;
  /** The service's layout, for `decode` and `bounds`. */
  layout(options?: CallOptions): Promise<Layout>;
  /** Stops renewing. Later calls throw `not_ready`. */
  close(): void;
}
