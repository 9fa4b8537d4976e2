const marked = (message, marks) => Object.assign(new Error(message), marks);

/** What the runtime throws for a method that an older release lacks. */
export const noSuchMethod = (method) =>
  new Error(`The RPC receiver does not implement the method "${method}".`);

export const resetError = () => marked("the object was reset", { durableObjectReset: true });

/**
 * Carries a call from the running task to `target` and its answer back. `deliver(answer)` runs on
 * arrival, and calls `answer` with `{ value }` or `{ error }`.
 */
export function call(world, target, arrival, deliver) {
  const caller = world.task;
  const latencyMs = () =>
    world.below(world.latencyMs) + (world.strikes("late message", target) ? world.spread(12_000) : 0);
  return new Promise((resolve, reject) => {
    const reply = ({ value, error }) =>
      world.after(latencyMs(), caller, () => (error ? reject(error) : resolve(value)));
    const answer = (outcome) => {
      if (world.strikes("lost reply", target)) return;
      reply(
        world.strikes("dropped connection", target)
          ? { error: marked("connection lost", { retryable: true }) }
          : outcome,
      );
    };
    if (world.outage === "silent") return;
    if (world.outage) return reply({ error: marked("unreachable", { retryable: true }) });
    if (world.strikes("overload", target)) {
      return reply({ error: marked("overloaded", { overloaded: true }) });
    }
    if (world.strikes("call run twice", target)) world.after(latencyMs(), arrival, () => deliver(() => {}));
    world.after(latencyMs(), arrival, () => deliver(answer));
  });
}
