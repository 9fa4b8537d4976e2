import { Violation } from "../support/checker.js";

/** Longer than any call may take. */
const CALL_MS = 30_000;
const RETRY_MS = 2000;

/** Tries `action` until it is served, which must be within `withinMs`, and gives what it resolved to. */
export async function mustServe(world, what, withinMs, action) {
  const end = world.now + withinMs;
  do {
    let outcome;
    action().then((value) => (outcome = value), world.fail);
    await world.run(CALL_MS, () => outcome !== undefined);
    if (outcome) return outcome;
    await world.run(RETRY_MS);
  } while (world.now < end);
  throw new Violation(`progress: ${what} was not served`);
}
