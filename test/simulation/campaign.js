import { Shards, Violation } from "../support/checker.js";
import { simulate, storyOf } from "./scenario.js";

/** Adds each count of `more` to `counts`. */
export function addUp(counts, more) {
  for (const [name, count] of Object.entries(more)) counts[name] = (counts[name] ?? 0) + count;
}

/**
 * Runs seeds from `seed` on, until `seeds` have been passed, `seconds` have passed or one fails. With
 * `story`, seeds of other stories are skipped.
 */
export async function campaign(product, { seed, seeds = Infinity, seconds = Infinity, story }) {
  const result = { totals: { seeds: 0, steps: 0, ids: 0 }, stories: {}, faults: {} };
  const shards = new Shards();
  const end = performance.now() + seconds * 1000;
  let next = seed;
  for (; next < seed + seeds && performance.now() < end; next++) {
    if (story && storyOf(next) !== story) continue;
    try {
      const { story, steps, ids, faults } = await simulate(product, next, { shards });
      addUp(result.totals, { seeds: 1, steps, ids });
      addUp(result.stories, { [story]: 1 });
      addUp(result.faults, faults);
    } catch (error) {
      // The trace comes from a replay, which also shows that the seed alone decides the run.
      const trace = [];
      await simulate(product, next, { shards: new Shards(), trace }).catch(() => {});
      return { ...result, failure: failureOf(error, trace, { seed: next, seeds: 1 }) };
    }
  }
  try {
    shards.finish();
  } catch (error) {
    return { ...result, failure: failureOf(error, [], { seed, seeds: next - seed, story }) };
  }
  return result;
}

/** Plain data, so that it can leave a thread. */
function failureOf(error, trace, replay) {
  const isViolation = error instanceof Violation;
  return { isViolation, message: isViolation ? error.message : error.stack, trace, replay };
}
