import type { Gather } from "../holder/merger.ts";
import { sleep } from "../holder/runtime.ts";

const MAX_PROBE_GAP = 512;

/**
 * A request that calls at once leaves behind those that have arrived but not yet run. Yielding lets
 * them in, but slows a lone caller, so it is tried less and less often while nobody joins.
 */
export function createGather(): Gather {
  let loneCalls = 0;
  let probeAt = 0;
  return (batch) => {
    if (loneCalls++ < probeAt) return;
    const { count } = batch;
    return sleep(0).then(() => {
      if (batch.count > count) loneCalls = 0;
      probeAt = loneCalls + Math.min(MAX_PROBE_GAP, loneCalls >> 2);
    });
  };
}
