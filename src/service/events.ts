export type EventName =
  | "clock_moved_backwards"
  | "standby_used"
  | "sibling_used"
  | "layout_changed"
  | "node_assigned"
  | "object_failed"
  | "internal_error";

/** A lasting fault meets every request, and must not cost a line for each. */
const QUIET_MS = 10_000;

/** Writes one JSON line for each rare event. */
export class EventLog {
  readonly #loggedAt = new Map<string, number>();

  write(event: EventName, details: object): void {
    console.warn(JSON.stringify({ event, ...details }));
  }

  /** Writes the event, unless this isolate did so lately for the same subject. */
  writeOnce(event: EventName, subject: string, details: object): void {
    const key = `${event} ${subject}`;
    const now = Date.now();
    if (Math.abs(now - (this.#loggedAt.get(key) ?? -Infinity)) < QUIET_MS) return;
    this.#loggedAt.set(key, now);
    this.write(event, details);
  }
}
