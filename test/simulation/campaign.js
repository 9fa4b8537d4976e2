import { Shards } from "../support/checker.js";
import { simulate } from "./scenario.js";

/** Runs seeds from `seed` on, until `seeds` have run, `seconds` have passed or one fails. */
export async function campaign(product, { seed, seeds = Infinity, seconds = Infinity }) {
  const totals = { seeds: 0, steps: 0, ids: 0, faults: {} };
  const shards = new Shards();
  const end = performance.now() + seconds * 1000;
  while (totals.seeds < seeds && performance.now() < end) {
    const next = seed + totals.seeds++;
    try {
      const { steps, ids, faults } = await simulate(product, next, { shards });
      totals.steps += steps;
      totals.ids += ids;
      for (const [kind, count] of Object.entries(faults)) {
        totals.faults[kind] = (totals.faults[kind] ?? 0) + count;
      }
    } catch (error) {
      // The trace comes from a replay, which also shows that the seed alone decides the run.
      const trace = [];
      await simulate(product, next, { shards: new Shards(), trace }).catch(() => {});
      return { ...totals, failure: { error, trace, replay: { seed: next, seeds: 1 } } };
    }
  }
  try {
    shards.finish();
  } catch (error) {
    return { ...totals, failure: { error, trace: [], replay: { seed, seeds: totals.seeds } } };
  }
  return totals;
}
