import { demand } from "../support/checker.js";
import { Area } from "../support/space.js";
import { MAX_LAG_MS, runRequest } from "./requests.js";
import { taskOn } from "./world.js";

/** How far ahead `mintSync` may date an id. */
const MAX_AHEAD_MS = 60_000;
/** How far ahead of the clock a lease may begin, which is all that a burst lease tells of the time. */
const MAX_START_LEAD_MS = 2000;
/** Moves of clocks and a slow reply that come to less than this give a holder no cause to start afresh. */
const AFRESH_MS = 45_000;
/** How long a waiting call may take to notice that it was given up. A lease may come in between. */
const NOTICE_MS = 10 + MAX_LAG_MS;

const isId = (text) => /^\d+$/.test(text);

/**
 * One client on a device or in a Worker, and the check of what it promises. Each method resolves to
 * whether it was served.
 */
export class Holder {
  /** The leases that it was given, in order, each as `{ pair, area }`. */
  leases = [];
  requests = 0;
  /** The most that ids of any date can have carried it ahead. Its ids rise, so true-dated ones wait that out. */
  overrunMs = 0;
  /** The longest that it has waited for a reply. */
  slowestMs = 0;
  /** The highest id that has been returned, and the lease that it came from. */
  #last = { id: -1n, lease: -1 };
  #mintedInStep = -1;
  #leasedAt = 0;

  /** A holder of release 1 is held only to uniqueness and order. With a `device`, it is a tab that uses its store. */
  constructor(run, machine, setup = {}) {
    const { isOld = false, usesWaitUntil = true, device, ...options } = setup;
    const { world, product, deployment } = run;
    Object.assign(this, { run, world, machine, setup, options, isOld, usesWaitUntil, device });
    const { lease, dayLeases, claimNode } = deployment.binding;
    const binding = {
      ...deployment.binding,
      claimNode: this.#watched(claimNode, () => []),
      lease: this.#watched(lease, (one) => [one]),
      dayLeases: this.#watched(dayLeases, ({ leases }) => leases),
    };
    const store = device && { store: device.storeFor((one) => this.#noteLease(one)) };
    const release = isOld ? product.release1 : product;
    this.task = taskOn(machine);
    world.task = this.task;
    this.client = (machine.isDevice ? release.onDevice : release.inWorkers).createClient({
      binding,
      ...options,
      ...store,
    });
    world.note(`${machine.name} has ${isOld ? "an old" : "a new"} client with ${JSON.stringify(options)}`);
  }

  /** Ends this holder, whatever it was doing, and gives the one that starts in its place. */
  reloaded() {
    this.task.isAlive = false;
    return new Holder(this.run, this.machine, this.setup);
  }

  #watched(method, leasesOf) {
    return async (fields) => {
      const { world } = this;
      const askedAt = world.now;
      this.requests++;
      const reply = await method(fields);
      if (world.trace)
        world.note(`${this.machine.name} asked ${JSON.stringify(fields)}, and gets ${JSON.stringify(reply)}`);
      const timed = this.device ?? this;
      timed.slowestMs = Math.max(timed.slowestMs, world.now - askedAt);
      if (!this.device) for (const lease of leasesOf(reply)) this.#noteLease(lease);
      return reply;
    };
  }

  /** How far off its time may be. A node asks for its pair and then for a lease. */
  get #errorMs() {
    return (this.device ?? this).slowestMs * (this.options.node ? 2 : 1);
  }

  #noteLease(lease) {
    this.#leasedAt = this.world.now;
    this.leases.push({ pair: this.run.checker.pairOf(lease), area: new Area(lease) });
  }

  /** Runs on its device, or in a new request of its Worker. A request that vanishes never resolves. */
  #on(work) {
    const { world, machine } = this;
    return new Promise((resolve, reject) => {
      const start = (waitUntil) =>
        work(waitUntil && this.usesWaitUntil ? { waitUntil } : {}).then(resolve, reject);
      world.after(0, this.task, () => (machine.isDevice ? start() : runRequest(world, machine, start)));
    });
  }

  #begin(what) {
    return { ...this.run.callers.begin(`${what} on ${this.machine.name}`), floor: this.#last };
  }

  fetch(count) {
    const { callers } = this.run;
    return this.#on(async (call) => {
      const calls = Array.from({ length: count }, () => {
        const request = this.#begin("nextId");
        return callers.outcome(request, this.client.nextId(call), (id) => callers.fetched(request, [id]));
      });
      return (await Promise.all(calls)).every(Boolean);
    });
  }

  /** Waits until it is ready, then mints `count` ids in one loop. */
  ready(count) {
    return this.#on((call) => {
      const request = this.#begin("ready");
      return this.run.callers.outcome(request, this.client.ready(call), () => {
        // Another caller who was woken in this step may have used up what was ready.
        const isFirst = this.#mintedInStep !== this.world.steps;
        const ids = this.#loop("mintSync", count, call);
        demand(
          ids.length > 0 || !isFirst || this.isOld,
          "progress",
          () => `mintSync failed after ${request.who}`,
        );
      });
    });
  }

  /** Resolves to the ids, if there were `count`. */
  mintSync(count) {
    return this.#on(async (call) => {
      const ids = this.#loop("mintSync", count, call);
      return ids.length === count && ids;
    });
  }

  stamp(count) {
    if (this.isOld) return this.mintSync(count);
    return this.#on(async (call) => this.#loop("stamp", count, call).length === count);
  }

  #loop(method, count, call) {
    const request = this.#begin(`${method} ${count}`);
    const ids = [];
    try {
      while (ids.length < count) {
        const id = this.client[method](call);
        if (method === "stamp" && !isId(id)) break;
        ids.push(id);
      }
    } catch (error) {
      if (!error.code || method === "stamp") throw error;
      this.world.note(`${request.who} stops after ${ids.length}: ${error.message}`);
    }
    const isTrueDated = method === "mintSync" && this.options.whenExpired !== "backdate";
    if (ids.length > 0) this.#check(request, ids, isTrueDated);
    return ids;
  }

  /** `count` calls of `mint()` at once. */
  mint(count) {
    return this.#on(async (call) => {
      const calls = Array.from({ length: this.isOld ? 1 : count }, () => this.#mintOne(call));
      const served = (await Promise.all(calls)).filter(Boolean);
      for (const [index, minted] of served.entries()) {
        if (index > 0) this.#checkOrder(minted, served[index - 1], "a later call of mint");
      }
      return served.length === calls.length;
    });
  }

  async #mintOne(call) {
    const request = this.#begin("mint");
    let minted;
    const isServed = await this.run.callers.outcome(request, this.client.mint(call), (id) => {
      minted = this.#check(request, [id], true);
    });
    const hasNewLease = this.world.now - this.#leasedAt <= NOTICE_MS + this.world.leastTimerMs;
    if (!(isServed || hasNewLease || this.isOld || this.options.whenExpired === "backdate")) {
      const ids = this.#loop("mintSync", 1, call);
      demand(ids.length === 0, "progress", () => `${request.who} failed, though mintSync works`);
    }
    return minted;
  }

  /** Whether `mint()` gives an id of the true time, however wrong its clock has been. */
  mintOnTime() {
    return this.#on(async (call) => {
      const minted = await this.#mintOne(call);
      const aheadMs = minted && this.run.checker.fieldsOf(minted.id).time - this.world.now;
      // A lead of under a minute is not given up, and `mintSync` may have added a minute to it.
      return Math.abs(aheadMs) <= 2 * MAX_AHEAD_MS + this.#errorMs;
    });
  }

  /** Each way of minting in turn, with as little time between them as there can be. */
  mix(count) {
    if (this.isOld) return this.ready(count);
    return this.#on(async (call) => {
      this.#loop("mintSync", count, call);
      await this.#mintMany(count, call);
      this.#loop("mintSync", count, call);
      await this.#mintOne(call);
      return this.#loop("stamp", count, call).length === count;
    });
  }

  mintMany(count) {
    if (this.isOld) return this.ready(count);
    return this.#on((call) => this.#mintMany(count, call));
  }

  #mintMany(count, call) {
    const request = this.#begin(`mintMany ${count}`);
    return this.run.callers.outcome(request, this.client.mintMany(count, call), (ids) => {
      demand(ids.length === count, "progress", () => `${request.who} got ${ids.length} ids`);
      this.#check(request, ids, true);
    });
  }

  /** Gives the last id, with its lease. */
  #check(request, ids, isTrueDated) {
    const { world } = this;
    const { checker } = this.run;
    this.#mintedInStep = world.steps;
    const ends = checker.given(request, ids);
    let lease = -1;
    let first;
    for (const id of ids) {
      lease = this.#leaseOf(request, id, lease);
      first ??= { id: ends[0], lease };
    }
    if (world.trace)
      world.note(
        `${request.who} gets ${ends.map((id) => JSON.stringify(checker.fieldsOf(id))).join(" to ")}`,
      );
    if (this.device) this.#checkGranted(request, ends);
    this.#checkOrder(first, request.floor, request.who);
    const last = { id: ends[1], lease };
    if (last.id > this.#last.id || this.#mayStartAfresh(last, this.#last)) this.#last = last;

    if (!isTrueDated) this.overrunMs += ids.length * this.leases[lease].area.stride;
    if (isTrueDated && !this.isOld && request.now !== undefined) {
      const errorMs = this.#errorMs + 2 * MAX_LAG_MS;
      const earliest = request.now - this.leases[first.lease].area.stride - errorMs;
      checker.dated(request, ends, earliest, world.now + MAX_AHEAD_MS + MAX_START_LEAD_MS + errorMs);
    }
    return last;
  }

  /** What a store hands out must be part of what the service granted. */
  #checkGranted({ who }, ids) {
    const { checker, grants } = this.run;
    for (const id of ids) {
      demand(
        grants.isLeased(checker.fieldsOf(id)),
        "unique",
        () => `${who} minted ${id}, which was never leased`,
      );
    }
  }

  #leaseOf({ who }, id, likeliest) {
    const { time, pair, sequence } = this.run.checker.fieldsOf(BigInt(id));
    const has = (lease) => lease?.pair === pair && lease.area.has(time, sequence);
    const index = has(this.leases[likeliest]) ? likeliest : this.leases.findLastIndex(has);
    demand(index >= 0, "unique", () => `${who} minted ${id}, which is in none of its leases`);
    return index;
  }

  #checkOrder(minted, before, who) {
    demand(
      minted.id > before.id || this.#mayStartAfresh(minted, before),
      "ordered",
      () => `${who} got ${minted.id} after ${before.id}`,
    );
  }

  /** Only on a new lease, and only if its time can have been over a minute ahead. */
  #mayStartAfresh(minted, before) {
    return !this.isOld && minted.lease > before.lease && this.world.clockFaultMs + this.#errorMs > AFRESH_MS;
  }
}
