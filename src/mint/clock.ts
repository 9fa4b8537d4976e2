/** The wall clock must outrun the monotonic one by this much to count as a sleep. */
const SLEEP_MS = 250;

/**
 * Elapsed ms, which never go back. `performance.now()` ignores a wrong or reset wall clock but stops
 * while some devices sleep, so a leap forward of the wall clock counts too.
 */
export function createClock(): () => number {
  let wall = Date.now();
  let tick = performance.now();
  let elapsedMs = 0;
  return () => {
    const wallMs = Date.now() - wall;
    const tickMs = performance.now() - tick;
    wall += wallMs;
    tick += tickMs;
    elapsedMs += Math.max(0, wallMs - tickMs > SLEEP_MS ? wallMs : tickMs);
    return elapsedMs;
  };
}
