import { Deadline } from "../calls/deadline.ts";
import { ATTEMPTS, backoffMs } from "../calls/retry.ts";
import type { Refusal } from "../core/terms.ts";
import { SnowflakeError } from "../id/error.ts";
import type { EventLog } from "./events.ts";

/** The longest that a request waits for one object. */
export const OBJECT_DEADLINE_MS = 5000;

/** What the runtime marks on the errors of a failed call. */
interface CallError {
  readonly retryable?: boolean;
  readonly overloaded?: boolean;
  readonly durableObjectReset?: boolean;
}

/**
 * Calls an object, again if that may help, until the deadline. `call` must make a new stub each time:
 * one that has thrown stays broken. A repeated grant only wastes the ids of the lost one.
 */
export async function callObject<T>(
  subject: string,
  call: () => PromiseLike<T | Refusal>,
  deadline: Deadline,
  log: EventLog,
): Promise<T | Refusal> {
  for (let failures = 1; ; failures++) {
    try {
      return await deadline.race(call(), () => new Error("no answer in time"));
    } catch (error) {
      const { retryable, overloaded, durableObjectReset } = error as CallError;
      const waitMs = backoffMs(failures - 1);
      if (
        overloaded ||
        !(retryable || durableObjectReset) ||
        failures === ATTEMPTS ||
        waitMs >= deadline.leftMs
      ) {
        log.writeOnce("object_failed", subject, { object: subject, error: String(error) });
        return {
          code: "pair_unavailable",
          detail: overloaded ? "it is overloaded" : "it failed or did not answer in time",
        };
      }
      await deadline.sleep(waitMs);
    }
  }
}

export type Accepted<P> = Exclude<Awaited<P>, Refusal>;

/** `callObject` for a call with no second way: a refusal is thrown. */
export async function askObject<P extends PromiseLike<object>>(
  subject: string,
  call: () => P,
  log: EventLog,
): Promise<Accepted<P>> {
  const answer = await callObject(subject, call, new Deadline(OBJECT_DEADLINE_MS), log);
  if ("code" in answer) throw errorOf(subject, answer);
  return answer as Accepted<P>;
}

export function errorOf(subject: string, { code, detail, retryAfterMs }: Refusal): SnowflakeError {
  return new SnowflakeError(code === "busy" ? "pair_unavailable" : code, `${subject}: ${detail}`, {
    retryAfterMs,
  });
}
