const YEAR_MS = 365 * 86_400_000;

/** Faults that strike where a message or a write passes. */
const ON_THE_WAY = [
  "late message",
  "lost reply",
  "dropped connection",
  "overload",
  "call run twice",
  "slow write",
  "failed write",
  "write lands but is reported failed",
  "write throws",
  "read throws",
  "crash after a call",
  "cancelled request",
  "request lost with its waitUntil",
];

/** Each run turns on some kinds and leaves out the rest, so that common faults do not drown rare ones. */
export function chooseOdds(world) {
  return Object.fromEntries(ON_THE_WAY.map((kind) => [kind, world.pick([0, 0, 0, 0.01, 0.03, 0.1])]));
}

/** Faults that strike at a moment of their own. Each gives the name of what it hit, if it found something. */
export function chooseBlows(world, { hosts, fleet, callers, settings, hasTrueTime }) {
  const anyHost = () => world.pick([...hosts.values()]);
  const serviceMachines = () => [...hosts.values(), ...fleet.isolates].map(({ machine }) => machine);
  const anyMachine = () =>
    world.pick([...serviceMachines(), ...callers.holders.map(({ machine }) => machine)]);
  const distanceMs = () => world.spread(world.pick([10, 3000, 100_000, 3 * YEAR_MS]));
  const offsetOf = (machine) => machine.wall(world.now) - world.now;

  /** Moves one clock, or the whole service's together, which no guard can notice. */
  const jump = (sign) => () => {
    const ms = sign * distanceMs();
    const machines = world.random() < 0.3 ? serviceMachines() : [anyMachine()];
    for (const machine of machines) {
      machine.set(Math.max(-25 * YEAR_MS, Math.min(25 * YEAR_MS, offsetOf(machine) + ms)));
    }
    return `${machines.length > 1 ? "the service" : machines[0].name} by ${ms} ms`;
  };

  const onMachine = (change) => () => {
    const machine = anyMachine();
    change(machine);
    return machine.name;
  };

  const onInstance = (change) => () => {
    const host = anyHost();
    if (!host?.instance) return;
    change(host);
    return host.name;
  };

  const blows = {
    crash: onInstance((host) => host.instance.crash()),
    "replaced instance": onInstance((host) => host.replace()),
    deploy() {
      const floorMs = world.now + world.below(3000) - 1000;
      const lowBits = settings.bits
        .split(",")
        .slice(1)
        .reduce((sum, bits) => sum + BigInt(bits), 0n);
      const change = world.pick([
        {},
        { policy: world.pick(["hold", "standby", "reject"]) },
        { epoch: settings.epoch + world.spread(2000) },
        { bits: settings.bits.replace("41", "40") },
        { floorMs, idsAbove: String((BigInt(floorMs + 1 - settings.epoch) << lowBits) - 1n) },
      ]);
      fleet.deploy(world.below(fleet.isolates.length), { ...settings, ...change });
      return JSON.stringify(change);
    },
    sleep() {
      const { machine } = world.pick(callers.holders);
      if (!machine.isDevice || machine.asleepUntil > world.now) return;
      const ms = 300 + world.spread(70_000);
      machine.asleepUntil = world.now + ms;
      machine.lostMs += world.pick([ms, ms, 0]);
      return `${machine.name} for ${ms} ms`;
    },
  };
  const clockBlows = {
    "clock back": jump(-1),
    "clock forward": jump(1),
    "clock frozen": onMachine((machine) => Object.assign(machine, { frozenAt: machine.wall(world.now) })),
    "clock drifting": onMachine((machine) => {
      machine.set(offsetOf(machine));
      Object.assign(machine, { drift: world.random() - 0.5, driftSince: world.now });
    }),
    "clock set right": onMachine((machine) => machine.set(0)),
  };
  return Object.entries({ ...blows, ...(!hasTrueTime && clockBlows) }).filter(() => world.random() < 0.7);
}
