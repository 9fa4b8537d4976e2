import { Violation } from "../support/checker.js";
import { call } from "./network.js";
import { Machine, taskOn } from "./world.js";

/** Runs `work(waitUntil)` as a request: its pending work vanishes when it ends, or is cancelled, unless it is waited for. */
export function runRequest(world, machine, work) {
  const task = taskOn(machine);
  let holds = 1;
  let isOver = false;
  const release = () => {
    task.isAlive &&= --holds > 0;
  };
  const end = () => {
    if (!isOver) release();
    isOver = true;
  };
  if (world.strikes("cancelled request", machine.name)) world.after(world.spread(40) - 1, task, end);
  if (world.strikes("request lost with its waitUntil", machine.name)) {
    world.after(world.spread(40) - 1, task, () => Object.assign(task, { isAlive: false }));
  }
  world.task = task;
  const waitUntil = (pending) => {
    holds++;
    pending.then(release, world.fail);
  };
  work(waitUntil).then(end, world.fail);
}

/** The Worker's isolates, which may run different deploys side by side. */
export class Fleet {
  isolates = [];

  constructor(world, { RpcEntrypoint }, bindings, checker) {
    Object.assign(this, { world, RpcEntrypoint, bindings, checker });
  }

  deploy(index, settings) {
    const { epoch, bits, policy, idsAbove } = settings;
    const machine = this.isolates[index]?.machine ?? new Machine(`isolate ${index}`);
    const env = {
      ...this.bindings,
      SNOWFLAKE_EPOCH: epoch,
      SNOWFLAKE_BITS: bits,
      SNOWFLAKE_CLOCK_POLICY: policy,
      SNOWFLAKE_IDS_ABOVE: idsAbove,
    };
    this.isolates[index] = { machine, settings, env };
  }

  /** A service binding, each of whose calls reaches any isolate. */
  binding = Object.fromEntries(
    ["nextIds", "lease", "claimNode"].map((method) => [method, (...args) => this.#call(method, args)]),
  );

  #call(method, args) {
    const { world } = this;
    const { machine, settings, env } = world.pick(this.isolates);
    return call(world, machine.name, taskOn(machine), (answer) =>
      runRequest(world, machine, async (waitUntil) => {
        const outcome = await new this.RpcEntrypoint({ waitUntil }, env)[method](...args).then(
          (value) => ({ value }),
          (error) => ({ error }),
        );
        if (outcome.error?.message.startsWith("internal")) {
          throw new Violation(`coded errors: ${outcome.error.message}`);
        }
        if (outcome.value && method !== "claimNode") this.#checkSettings(settings, outcome.value);
        answer(outcome);
      }),
    );
  }

  #checkSettings(settings, value) {
    this.checker.useLayout(settings);
    if (
      settings.idsAbove &&
      (value.from ? value.from <= settings.floorMs : BigInt(value[0]) <= BigInt(settings.idsAbove))
    ) {
      throw new Violation(`unique: ${value.from ?? value[0]} is not above IDS_ABOVE ${settings.idsAbove}`);
    }
  }
}
