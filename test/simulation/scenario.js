import { Checker, Violation } from "../support/checker.js";
import { Callers } from "./callers.js";
import { chooseBlows, chooseOdds } from "./faults.js";
import { Fleet } from "./isolates.js";
import { createObjects } from "./objects.js";
import { Machine, taskOn, World } from "./world.js";

/** In the first two, a millisecond has 8 ids, so any slip soon collides. */
const LAYOUTS = ["41,1,0,3", "41,1,1,3", "41,2,2,8", "41,5,5,12", "41,5,5,12"];

/** Once faults stop, fetched and edge ids are served within this: what is under way ends, and the next request succeeds. */
const FETCH_RECOVERY_MS = 15_000;
/** Leases and minting are served within this: a drained lane, or a holder that ran ahead, waits for a new window. */
const LEASE_RECOVERY_MS = 75_000;

/** Runs one seed: a storm of faults, then a calm in which every caller must be served. Throws at a broken promise. */
export async function simulate(product, seed, { shards, trace }) {
  const world = new World(seed, trace);
  product.host.world = world;
  world.latencyMs = world.pick([1, 3, 20, 120]);
  const settings = {
    epoch: 1288834974657,
    bits: world.pick(LAYOUTS),
    policy: world.pick(["hold", "hold", "standby", "reject"]),
  };
  const hasTrueTime = world.random() < 0.35;
  world.note(`${JSON.stringify(settings)}, with ${hasTrueTime ? "healthy" : "faulty"} clocks`);

  const checker = new Checker();
  const { env, hosts } = createObjects(world, product.inWorkers, checker);
  const fleet = new Fleet(world, product.inWorkers, env, checker);
  for (let i = world.below(3); i >= 0; i--) fleet.deploy(fleet.isolates.length, settings);
  const pairs = [
    { datacenter: 0, worker: 0 },
    { datacenter: world.below(2), worker: 0 },
  ];
  const callers = new Callers(world, product, fleet, checker, {
    sequences: 2 ** settings.bits.split(",")[3],
    pairs,
    hasTrueTime,
  });
  const run = { world, hosts, fleet, callers, settings, hasTrueTime, shards };

  await storm(run);
  await calm(run);
  checker.finish();
  return { steps: world.steps, ids: checker.ids, faults: world.faults };
}

async function storm(run) {
  const { world, callers } = run;
  world.odds = chooseOdds(world);
  callers.isHeavy = world.random() < (callers.sequences === 4096 ? 0.03 : 0.4);
  const blows = chooseBlows(world, run);
  const actions = [
    "fetch",
    "fetch",
    "fetch",
    "edge",
    "lease",
    "clientFetch",
    "mint",
    "mintSync",
    "mintPaced",
  ].filter(() => world.random() < 0.7);
  const gapsMs = world.pick([[3], [3, 40], [3, 40, 1500], [3, 3, 40, 1500, 60_000]]);
  const director = taskOn(new Machine("director"));

  for (let turns = 20 + world.below(60); turns > 0; turns--) {
    world.after(0, director, () => {
      if (blows.length > 0 && world.random() < 0.3) {
        const [kind, strike] = world.pick(blows);
        const where = strike();
        if (where) world.count(kind, where);
      } else {
        callers[world.pick(actions) ?? "fetch"]().catch(world.fail);
      }
    });
    await world.run(world.spread(world.pick(gapsMs)) - 1);
  }
}

async function calm({ world, hosts, fleet, callers, settings, hasTrueTime, shards }) {
  world.odds = {};
  world.note("faults stop");
  const setClocks = (offsetMs) => {
    world.offsetMs = offsetMs;
    for (const { machine } of [...hosts.values(), ...fleet.isolates]) machine.set(offsetMs);
  };
  setClocks(0);
  for (const { machine } of callers.holders) machine.set(machine.wall(world.now) - world.now);
  await world.run(FETCH_RECOVERY_MS);
  // An isolate with the layout in use stays, so that one which faults have jammed is noticed.
  const { epoch, bits } = hosts.get("registry")?.disk.get("state")?.layout ?? settings;
  for (const [i, { settings: own }] of fleet.isolates.entries()) {
    if (own.epoch !== epoch || own.bits !== bits || own.idsAbove) {
      fleet.deploy(i, { epoch, bits, policy: settings.policy });
    }
  }

  async function mustServe(what, withinMs, action) {
    const end = world.now + withinMs;
    do {
      let isServed;
      action().then((served) => (isServed = served), world.fail);
      await world.run(30_000, () => isServed !== undefined);
      if (isServed) return;
      await world.run(2000);
    } while (world.now < end);
    throw new Violation(`progress: ${what} was not served`);
  }

  const mustFetch = async () => {
    for (const pair of [{}, ...callers.pairs]) await mustServe("a fetch", 0, () => callers.fetch(2, pair));
    await mustServe("an edge id", 0, () => callers.edge(1));
  };
  // Clocks that ran ahead together have left state in the future. Only `reject` may refuse until then.
  if (fleet.isolates.every((isolate) => isolate.settings.policy !== "reject")) await mustFetch();
  const latest = Math.max(...[...hosts.values()].map(({ disk }) => disk.get("state")?.lastTimestamp ?? 0));
  if (!hasTrueTime) setClocks(Math.max(0, latest + 2000 - world.now));
  await mustFetch();

  await world.run(Math.max(0, ...callers.holders.map(({ machine }) => machine.asleepUntil - world.now)));
  await mustServe("a lease", LEASE_RECOVERY_MS, () => callers.lease(1));
  await mustServe("an edge id from a lease", LEASE_RECOVERY_MS, async () => {
    let sequence;
    await callers.edge(1, ([id]) => (sequence = Number(id % BigInt(callers.sequences))));
    return sequence >= callers.sequences / 4;
  });
  for (const holder of callers.holders) {
    await mustServe(`nextId on ${holder.machine.name}`, FETCH_RECOVERY_MS, () => callers.clientFetch(holder));
    await mustServe(`mint on ${holder.machine.name}`, LEASE_RECOVERY_MS, () => callers.mintPaced(holder));
  }

  if (hasTrueTime && callers.sequences === 4096) {
    for (let i = 0; i < 4; i++) {
      await world.run(2000);
      await mustServe("a fetch", 0, () => callers.fetch(2, callers.pairs[0], ([id]) => shards.add(id)));
    }
  }
}
