import type { Pair } from "../id/layout.ts";
import { REGIONS, regionOf, type Whereabouts } from "../settings/regions.ts";
import type { Settings } from "../settings/settings.ts";

/** Who is asking, as far as placement cares. An RPC call has neither. */
export interface Origin {
  readonly address?: string | undefined;
  readonly whereabouts?: Whereabouts | undefined;
}

export type Purpose = "ids" | "leases" | "days";

/** The caller's own pair, and two siblings. */
const MAX_PAIRS = 3;

/** Chooses the pairs that may serve a request. */
export class Placement {
  readonly #settings: Settings;
  /** Stands in for the hash of an address. Made per isolate, but not at module scope, which may be a snapshot. */
  readonly #seed = Math.floor(Math.random() * 2 ** 32);

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** The pairs to ask, in order. */
  *pairsFor(purpose: Purpose, datacenter: number | undefined, origin: Origin): Generator<Pair> {
    const { datacenters, shape } = this.#settings;
    datacenter ??= datacenters.ofRegion[REGIONS.indexOf(regionOf(origin.whereabouts))] as number;

    // A lease cuts its pair's fetched ids to a quarter, so each purpose has half of the workers.
    const size = shape.workers >= 4 ? shape.workers / 2 : shape.workers;
    const first = purpose !== "ids" ? shape.workers - size : 0;
    const { address } = origin;
    // Day leases go to any pair, or one office would soon get thin ones.
    let index =
      purpose === "days" ? Math.floor(Math.random() * size) : (address ? hash(address) : this.#seed) % size;
    // Random steps, so that one caller who drains its pairs does not drain everyone's siblings.
    // An odd step visits every worker before it repeats one.
    const step = 1 + 2 * Math.floor((Math.random() * size) / 2);
    for (let tries = Math.min(MAX_PAIRS, size); tries > 0; tries--) {
      yield { datacenter, worker: first + index };
      index = (index + step) % size;
    }
  }
}

/** FNV-1a, with its better-mixed high bits folded down. */
function hash(text: string): number {
  let sum = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) sum = Math.imul(sum ^ text.charCodeAt(i), 0x01000193);
  return (sum ^ (sum >>> 16)) >>> 0;
}
