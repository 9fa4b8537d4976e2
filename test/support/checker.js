// The five promises, checked on what callers were given. The simulator and the tests on workerd share it.
import { Area } from "./space.js";

export class Violation extends Error {}

const MAX_LEAD_MS = 2000;
const DAY_MS = 86_400_000;

export function demand(holds, promise, describe) {
  if (!holds) throw new Violation(`${promise}: ${describe()}`);
}

const isPowerOfTwo = (number) => Number.isInteger(Math.log2(number));

export class Checker {
  ids = 0;
  #stamp = 0;
  /** Stretches of consecutive ids, as `[first, last, who]`. */
  #stretches = [];
  /** By pair: `[stamp, id]`, each time a finished fetch raised the pair's highest id. */
  #finished = new Map();
  #lastMinted = new Map();
  /** By pair: the areas of the leases that nobody mints from. */
  #leases = new Map();
  #lowBits;
  #workers;
  #sequences;

  /** Ids come from one layout, whichever is first. */
  useLayout({ epoch, bits }) {
    if (!this.layout) {
      this.layout = { epoch, bits };
      const [, datacenterBits, workerBits, sequenceBits] = bits.split(",").map(Number);
      this.#lowBits = datacenterBits + workerBits + sequenceBits;
      this.#workers = 2 ** workerBits;
      this.#sequences = 2 ** sequenceBits;
    }
    demand(
      this.layout.epoch === epoch && this.layout.bits === bits,
      "unique",
      () => `ids came from ${epoch} ${bits} and another layout`,
    );
  }

  /** The fields of a bigint. `pair` is one number, as from `pairOf`. */
  fieldsOf(id) {
    const low = Number(BigInt.asUintN(this.#lowBits, id));
    const pair = Math.floor(low / this.#sequences);
    return {
      time: this.layout.epoch + Number(id >> BigInt(this.#lowBits)),
      pair,
      datacenter: Math.floor(pair / this.#workers),
      worker: pair % this.#workers,
      sequence: low % this.#sequences,
    };
  }

  pairOf({ datacenter, worker }) {
    return datacenter * this.#workers + worker;
  }

  /** Marks the start of a request. `now` is the true time, if every clock of the service is healthy. */
  begin(who, now) {
    return { who, stamp: ++this.#stamp, now };
  }

  /** Notes a batch, which must rise, and gives its ends. */
  given({ who }, texts) {
    let first = BigInt(texts[0]);
    let last = first;
    const least = first;
    for (let i = 1; i < texts.length; i++) {
      const id = BigInt(texts[i]);
      if (id !== last + 1n) {
        demand(id > last, "ordered", () => `${who} got ${id} after ${last} in one batch`);
        this.#stretches.push([first, last, who]);
        first = id;
      }
      last = id;
    }
    this.#stretches.push([first, last, who]);
    this.ids += texts.length;
    return [least, last];
  }

  fetched(request, texts, now) {
    const [first, last] = this.given(request, texts);
    const { pair } = this.fieldsOf(first);
    if (!this.#finished.has(pair)) this.#finished.set(pair, [[0, -1n]]);
    const finished = this.#finished.get(pair);
    const [, floor] = finished.findLast(([stamp]) => stamp < request.stamp);
    demand(
      first > floor,
      "ordered",
      () => `${request.who} got ${first}, though ${floor} was fetched before it began`,
    );
    if (last > finished.at(-1)[1]) finished.push([++this.#stamp, last]);

    if (now === undefined || request.now === undefined) return;
    this.dated(request, [first, last], request.now, now + MAX_LEAD_MS);
  }

  /** The ends of a batch are dated from `earliest` to `latest`. */
  dated({ who }, [first, last], earliest, latest) {
    const earlyMs = earliest - this.fieldsOf(first).time;
    demand(earlyMs <= 0, "true time", () => `${who} got ${first}, dated ${earlyMs} ms too early`);
    const lateMs = this.fieldsOf(last).time - latest;
    demand(lateMs <= 0, "true time", () => `${who} got ${last}, dated ${lateMs} ms too late`);
  }

  /**
   * A holder's ids rise. `mayStartAfresh` is for one whose time may have been over a minute ahead: the
   * one case in which it begins again, lower.
   */
  minted(request, holder, texts, { mayStartAfresh = false } = {}) {
    const [first, last] = this.given(request, texts);
    const before = this.#lastMinted.get(holder) ?? -1n;
    demand(
      first > before || mayStartAfresh,
      "ordered",
      () => `${request.who} minted ${first} after ${before}`,
    );
    this.#lastMinted.set(holder, last);
    return [first, last];
  }

  /** A burst or day lease whose holder may mint all of it, so nothing else may lie inside. */
  leased({ who }, lease) {
    const area = new Area(lease, who);
    const { from, until, width, stride, mask, firstSequence } = area;
    const isShuffled = [width, stride, mask + 1].every(isPowerOfTwo) && firstSequence % width === 0;
    const isInOneDay = Math.floor(from / DAY_MS) === Math.floor((until - 1) / DAY_MS);
    demand(
      from < until && area.end <= this.#sequences && (!("stride" in lease) || (isShuffled && isInOneDay)),
      "unique",
      () => `${who} got a malformed lease, ${JSON.stringify(lease)}`,
    );
    const pair = this.pairOf(lease);
    if (!this.#leases.has(pair)) this.#leases.set(pair, []);
    const other = this.#leases.get(pair).find((earlier) => earlier.meets(area));
    demand(!other, "unique", () => `the leases of ${other.who} and ${who} overlap`);
    this.#leases.get(pair).push(area);
  }

  /** Checks that nothing was given twice. */
  finish() {
    const stretches = this.#stretches.sort((a, b) => (a[0] < b[0] ? -1 : 1));
    let before;
    for (const stretch of stretches) {
      const [first, last, who] = stretch;
      demand(!before || first > before[1], "unique", () => `${first} went to both ${before[2]} and ${who}`);
      before = stretch;
      if (this.#leases.size > 0) this.#checkOutsideLeases(first, Number(last - first) + 1, who);
    }
  }

  #checkOutsideLeases(first, count, who) {
    const { time, pair, sequence } = this.fieldsOf(first);
    const leases = this.#leases.get(pair);
    if (!leases) return;
    const run = { time, slot: sequence, count, firstSequence: 0, width: this.#sequences };
    for (const area of Area.ofRun(run, who)) {
      const lease = leases.find((one) => one.meets(area));
      demand(!lease, "unique", () => `${who} got an id inside the lease of ${lease.who}`);
    }
  }
}

/** Even shards: `id % 2^k` of ids at low traffic, by chi-squared tests that chance all but never fails. */
export class Shards {
  samples = 0;
  #hits = new Array(256).fill(0);

  add(id) {
    this.#hits[Number(BigInt(id) % 256n)]++;
    this.samples++;
  }

  /** Tests every k up to 8 that has ten samples for each shard. */
  finish() {
    for (let bins = 2; bins <= Math.min(256, this.samples / 10); bins *= 2) {
      const hits = new Array(bins).fill(0);
      for (const [shard, count] of this.#hits.entries()) hits[shard % bins] += count;
      const expected = this.samples / bins;
      const chiSquared = hits.reduce((sum, count) => sum + (count - expected) ** 2 / expected, 0);
      demand(
        chiSquared < chiSquaredLimit(bins - 1),
        "even shards",
        () => `chi-squared is ${Math.round(chiSquared)} over ${bins} shards`,
      );
    }
  }
}

/** The value that lies seven standard deviations out, by Wilson and Hilferty's cube root. */
function chiSquaredLimit(degrees) {
  const variance = 2 / (9 * degrees);
  return degrees * (1 - variance + 7 * Math.sqrt(variance)) ** 3;
}
