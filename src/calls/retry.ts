import type { SnowflakeError } from "../id/error.ts";

/** How often one call tries, counting the first time. */
export const ATTEMPTS = 3;

/** Whether the same request may succeed later. */
export function isTransient({ code }: SnowflakeError): boolean {
  return /^(network|timeout|bad_reply|rate_limited|clock_moved_backwards|pair_unavailable|no_lease_available)$/.test(
    code,
  );
}

/** The wait after `failures` failures in a row: what the service asked for, or else a jittered doubling. */
export function backoffMs(failures: number, retryAfterMs = 0): number {
  return Math.max(retryAfterMs, Math.min(2000, 50 * 2 ** failures) * (0.5 + Math.random() / 2));
}
