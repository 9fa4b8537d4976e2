import type { Refusal } from "../core/terms.ts";
import type { Pair } from "../id/layout.ts";

/**
 * The version of what the objects store. Their names, their keys and the fields under those keys all
 * belong to it: to change one, raise this and migrate on reading.
 */
const FORMAT = 1;

export const REGISTRY_NAME = "registry";

export function sequencerName({ datacenter, worker }: Pair): string {
  return `${datacenter}/${worker}`;
}

const STATE_KEY = "state";

/** An object's record, if it has one. A format that this release does not know is refused and left alone. */
export function readState<T>(kv: SyncKvStorage): { state?: T } | Refusal {
  const record = kv.get<T & { format?: unknown }>(STATE_KEY);
  if (record === undefined || record.format === FORMAT) return { state: record };
  return {
    code: "pair_unavailable",
    detail: `the stored state has format ${record.format}, and this release reads ${FORMAT}. Deploy the later release again`,
  };
}

/** Replies wait at the object's output gate until this write is durable, and fail if it fails. */
export function writeState(kv: SyncKvStorage, state: object): void {
  kv.put(STATE_KEY, { ...state, format: FORMAT });
}
