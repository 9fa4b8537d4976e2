import { demand, Violation } from "../support/checker.js";
import { call, noSuchMethod } from "./network.js";
import { Objects } from "./objects.js";
import { runRequest } from "./requests.js";
import { Machine, taskOn } from "./world.js";

/** What the manual asks of a takeover: no id of the next two minutes. */
const TAKEOVER_PAUSE_MS = 120_000;

/** The service: its objects, and the Worker's isolates, which may run different deploys side by side. */
export class Deployment {
  isolates = [];

  /** `release` is what the Worker and the objects run at first. */
  constructor(world, { product, release, settings, checker, grants }) {
    Object.assign(this, { world, latest: product.inWorkers, release, settings, checker, grants });
    this.objects = new Objects(world, this, grants);
    for (let i = world.below(3); i >= 0; i--) this.deploy(this.isolates.length);
  }

  get hosts() {
    return [...this.objects.hosts.values()];
  }

  get machines() {
    return [...this.hosts, ...this.isolates].map(({ machine }) => machine);
  }

  setClocks(offsetMs) {
    this.objects.offsetMs = offsetMs;
    for (const machine of this.machines) machine.set(offsetMs);
  }

  /** Starts an isolate afresh. With `floorMs` among the settings, no id may be dated at or before it. */
  deploy(index, change = {}, release = this.isolates[index]?.release ?? this.release) {
    const settings = { ...this.settings, ...change };
    const { epoch, bits, policy, floorMs } = settings;
    const lowBits = bits
      .split(",")
      .slice(1)
      .reduce((sum, width) => sum + BigInt(width), 0n);
    const env = {
      ...this.objects.env,
      SNOWFLAKE_EPOCH: epoch,
      SNOWFLAKE_BITS: bits,
      SNOWFLAKE_CLOCK_POLICY: policy,
      SNOWFLAKE_IDS_ABOVE: floorMs && String((BigInt(floorMs + 1 - epoch) << lowBits) - 1n),
    };
    const machine = this.isolates[index]?.machine ?? new Machine(`isolate ${index}`);
    this.isolates[index] = { machine, settings, env, release };
  }

  /** Brings every part that still runs release 1 up to date. */
  finishUpgrade() {
    this.objects.release = this.latest;
    for (const host of this.hosts) {
      if (host.release !== this.latest) host.replace();
      host.release = this.latest;
    }
    for (const [index, { release }] of this.isolates.entries()) {
      if (release !== this.latest) this.deploy(index, {}, this.latest);
    }
  }

  /** A new deployment, with empty objects, takes the same datacenters. The old one's leases live on. */
  takeOver() {
    this.objects.stop();
    this.release = this.latest;
    this.objects = new Objects(this.world, this, this.grants);
    this.settings = { ...this.settings, floorMs: this.world.now + TAKEOVER_PAUSE_MS };
    for (const index of this.isolates.keys()) this.deploy(index, {}, this.latest);
  }

  /** A service binding, each of whose calls reaches any isolate. */
  binding = {
    nextIds: (...args) => this.#call("nextIds", args, (ids) => this.checker.fieldsOf(BigInt(ids[0])).time),
    lease: (...args) => this.#call("lease", args, ({ from }) => from),
    dayLeases: (...args) => this.#call("dayLeases", args, ({ leases }) => leases[0].from),
    claimNode: (...args) => this.#call("claimNode", args),
  };

  /** `firstTimeOf` gives the earliest time of what the method grants. */
  #call(method, args, firstTimeOf) {
    const { world } = this;
    const { machine, settings, env, release } = world.pick(this.isolates);
    return call(world, machine.name, taskOn(machine), (answer) =>
      runRequest(world, machine, async (waitUntil) => {
        const entrypoint = new release.RpcEntrypoint({ waitUntil }, env);
        if (!entrypoint[method]) return answer({ error: noSuchMethod(method) });
        let value;
        try {
          value = await entrypoint[method](...args);
        } catch (error) {
          if (error.message.startsWith("internal")) throw new Violation(`coded errors: ${error.message}`);
          return answer({ error });
        }
        if (firstTimeOf && value.leases?.length !== 0) {
          this.checker.useLayout(settings);
          const time = firstTimeOf(value);
          demand(
            !(time <= settings.floorMs),
            "unique",
            () => `${method} gave the time ${time}, not above IDS_ABOVE`,
          );
        }
        answer({ value });
      }),
    );
  }
}
