import { runRequest } from "./isolates.js";
import { Machine, taskOn } from "./world.js";

const DAY_MS = 86_400_000;

/** The callers of one run. Each action tells the checker what it got, and resolves to whether it was served. */
export class Callers {
  #turn = 0;

  constructor(world, product, { binding }, checker, { sequences, pairs, hasTrueTime }) {
    Object.assign(this, { world, binding, checker, sequences, pairs, hasTrueTime });
    this.backend = taskOn(new Machine("backend", true));
    this.holders = Array.from({ length: 1 + world.below(3) }, (_, i) => this.#createHolder(product, i));
  }

  #createHolder({ inWorkers, onDevice }, index) {
    const { world } = this;
    const isDevice = world.random() < 0.7;
    const machine = new Machine(`${isDevice ? "device" : "worker"} ${index}`, isDevice);
    machine.set(world.pick([0, DAY_MS, -DAY_MS, -20 * 365 * DAY_MS]));
    const backdates = world.random() < 0.25;
    const task = taskOn(machine);
    world.task = task;
    const client = (isDevice ? onDevice : inWorkers).createClient({
      binding: this.binding,
      whenExpired: backdates ? "backdate" : "throw",
      width: world.spread(Math.ceil(this.sequences / 16)),
      ...(this.sequences === 4096 && world.random() < 0.2 ? { node: `node-${index % 2}` } : this.#anyPair()),
    });
    return { machine, task, client, backdates, usesWaitUntil: world.random() < 0.5 };
  }

  #anyPair() {
    return this.world.pick([{}, ...this.pairs, ...this.pairs]);
  }

  #trueNow() {
    return this.hasTrueTime ? this.world.now : undefined;
  }

  #begin(what) {
    const who = `#${++this.#turn} (${what})`;
    this.world.note(`${who} begins`);
    return this.checker.begin(who, this.#trueNow());
  }

  /** A refusal is a fair answer while there are faults; anything but a coded error is not. */
  #outcome(request, pending, use) {
    const refused = (error) => {
      if (error instanceof TypeError || error instanceof RangeError) throw error;
      this.world.note(`${request.who} fails: ${error.message}`);
      return false;
    };
    return pending.then((value) => {
      use(value);
      this.world.note(`${request.who} is served`);
      return true;
    }, refused);
  }

  /** Mostly a few, and now and then all that one request may have. */
  #anyCount() {
    const most = Math.min(100_000, this.sequences * 125);
    return this.world.pick([
      1,
      1,
      1,
      2,
      this.world.spread(50),
      this.world.spread(most),
      this.world.spread(most),
      this.isHeavy ? most : 1,
    ]);
  }

  fetch(count = this.#anyCount(), pair = this.#anyPair(), use = () => {}) {
    this.world.task = this.backend;
    const request = this.#begin(`fetch ${count}`);
    return this.#outcome(request, this.binding.nextIds(count, pair), (ids) => {
      if (ids.length !== count) throw new Error(`${request.who} got ${ids.length} ids`);
      this.checker.fetched(request, ids, this.#trueNow());
      use(ids);
    });
  }

  edge(count = Math.min(this.#anyCount(), 1200), use = () => {}) {
    this.world.task = this.backend;
    const request = this.#begin(`edge ${count}`);
    return this.#outcome(request, this.binding.nextIds(count, { source: "edge" }), (ids) =>
      use(this.checker.given(request, ids)),
    );
  }

  lease(width = this.world.spread(this.sequences / 4)) {
    this.world.task = this.backend;
    const request = this.#begin(`lease ${width}`);
    return this.#outcome(request, this.binding.lease({ width, ...this.#anyPair() }), (lease) =>
      this.checker.leased(request, lease),
    );
  }

  /** Runs on the holder's device, or in a new request of its Worker. A request that vanishes never resolves. */
  #on(holder, work) {
    const { world } = this;
    return new Promise((resolve, reject) => {
      const run = (waitUntil) => work(holder.usesWaitUntil ? { waitUntil } : {}).then(resolve, reject);
      world.after(0, holder.task, () =>
        holder.machine.isDevice ? run() : runRequest(world, holder.machine, run),
      );
    });
  }

  clientFetch(holder = this.world.pick(this.holders)) {
    return this.#on(holder, async (call) => {
      const calls = Array.from({ length: this.world.spread(4) }, () => {
        const request = this.#begin(`nextId on ${holder.machine.name}`);
        return this.#outcome(request, holder.client.nextId(call), (id) =>
          this.checker.fetched(request, [id], this.#trueNow()),
        );
      });
      return (await Promise.all(calls)).every(Boolean);
    });
  }

  /** Waits for a lease, then mints a burst. Each id is noted as it is made, so that their order is known. */
  mint(holder = this.world.pick(this.holders), count = this.world.spread(this.isHeavy ? 1500 : 30)) {
    return this.#on(holder, (call) => {
      const request = this.#begin(`mint ${count} on ${holder.machine.name}`);
      return this.#outcome(request, holder.client.ready(call), () => {}).then(
        (isReady) => isReady && this.#burst(holder, count, call),
      );
    });
  }

  mintSync(holder = this.world.pick(this.holders)) {
    return this.#on(holder, async (call) => this.#burst(holder, this.world.spread(20), call));
  }

  #burst(holder, count, call) {
    const request = this.#begin(`mintSync ${count} on ${holder.machine.name}`);
    const ids = [];
    try {
      while (ids.length < count) ids.push(holder.client.mintSync(call));
    } catch (error) {
      if (!error.code) throw error;
      this.world.note(`${request.who} stops: ${error.message}`);
    }
    if (ids.length > 0) this.checker.minted(holder.backdates ? { who: request.who } : request, holder, ids);
    return ids.length === count;
  }

  /** `mint()`, which waits when it is ahead. Concurrent calls may finish in any order. */
  mintPaced(holder = this.world.pick(this.holders)) {
    return this.#on(holder, (call) => {
      const request = this.#begin(`mint on ${holder.machine.name}`);
      return this.#outcome(request, holder.client.mint(call), (id) =>
        this.checker.minted(request, request, [id]),
      );
    });
  }
}
