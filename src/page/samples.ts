// What `GET /status` gives, and the figures that come of two such samples.

export interface Counts {
  readonly ids: number;
  readonly leases: number;
  readonly dayLeases: number;
  readonly refusedLeases: number;
  readonly rollbacks: number;
}

export interface PairStatus {
  readonly datacenter: number;
  readonly worker: number;
  readonly region: string | null;
  readonly reachable: boolean;
  // An unreachable pair has none of the rest.
  readonly leadMs?: number;
  readonly isFarAhead?: boolean;
  readonly counts?: Counts;
  readonly room?: { readonly burst: number; readonly day: number };
  readonly fullRateDayPlaces?: { readonly free: number; readonly all: number };
}

export interface Sample {
  readonly now: number;
  readonly lastLeaseEndsAt: number;
  readonly totals: Counts;
  readonly pairs: PairStatus[];
}

/** A pair, with what it gave each second since the sample before. Undefined if one of the two lacks it. */
export interface RatedPair extends PairStatus {
  readonly name: string;
  readonly idsPerSecond?: number;
  readonly leasesPerSecond?: number;
}

export const ROOM_KINDS = ["burst", "day", "fullRate"] as const;
type RoomKind = (typeof ROOM_KINDS)[number];

const nameOf = ({ datacenter, worker }: PairStatus): string => `${datacenter}/${worker}`;

/** Rates are taken pair by pair. The totals would leap whenever a pair dropped out or came back. */
export function ratedPairs(sample: Sample, before: Sample | undefined): RatedPair[] {
  const earlier = new Map(before?.pairs.map((pair) => [nameOf(pair), pair.counts]));
  return sample.pairs.map((pair) => {
    const name = nameOf(pair);
    const [then, now] = [earlier.get(name), pair.counts];
    if (!before || !then || !now) return { ...pair, name };
    const rate = (count: (counts: Counts) => number): number =>
      (1000 * Math.max(0, count(now) - count(then))) / (sample.now - before.now);
    return {
      ...pair,
      name,
      idsPerSecond: rate(({ ids }) => ids),
      leasesPerSecond: rate(({ leases, dayLeases }) => leases + dayLeases),
    };
  });
}

/** The share still free of each kind of lease that the pair gives. A layout with few sequences has no day leases. */
export function roomOf({ room, fullRateDayPlaces: places }: PairStatus): Partial<Record<RoomKind, number>> {
  if (!room || !places) return {};
  return places.all > 0 ? { ...room, fullRate: places.free / places.all } : { burst: room.burst };
}

/** Undefined if no pair has the rate yet. */
export function totalOf(pairs: RatedPair[], rate: "idsPerSecond" | "leasesPerSecond"): number | undefined {
  const known = pairs.flatMap((pair) => pair[rate] ?? []);
  return known.length > 0 ? known.reduce((sum, value) => sum + value) : undefined;
}
