// The five promises, checked on what callers were given. The simulator and the chaos run share it.
// It does its own arithmetic, so that a fault in the product's cannot hide itself.

export class Violation extends Error {}

const MAX_LEAD_MS = 2000;
/** How far a slow reply may leave a holder's time behind. */
const MAX_LAG_MS = 1100;

function demand(holds, promise, describe) {
  if (!holds) throw new Violation(`${promise}: ${describe()}`);
}

export class Checker {
  ids = 0;
  #stamp = 0;
  /** Stretches of consecutive ids, as `[first, last, who]`. */
  #stretches = [];
  /** By pair: `[stamp, id]`, each time a finished fetch raised the pair's highest id. */
  #finished = new Map();
  #lastMinted = new Map();
  #leases = [];

  /** Ids come from one layout, whichever is first. */
  useLayout({ epoch, bits }) {
    this.layout ??= { epoch, bits };
    demand(
      this.layout.epoch === epoch && this.layout.bits === bits,
      "unique",
      () => `ids came from ${epoch} ${bits} and another layout`,
    );
    [, this.datacenterBits, this.workerBits, this.sequenceBits] = bits.split(",").map(BigInt);
  }

  #timeOf = (id) =>
    this.layout.epoch + Number(id >> (this.datacenterBits + this.workerBits + this.sequenceBits));
  #pairOf = (id) =>
    Number(BigInt.asUintN(Number(this.datacenterBits + this.workerBits), id >> this.sequenceBits));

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
    const pair = this.#pairOf(first);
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
    const leadMs = this.#timeOf(last) - now;
    demand(leadMs <= MAX_LEAD_MS, "true time", () => `${request.who} got ${last}, ${leadMs} ms ahead`);
    demand(
      this.#timeOf(first) >= request.now,
      "true time",
      () => `${request.who} got ${first}, dated before it began`,
    );
  }

  minted(request, holder, texts) {
    const [first, last] = this.given(request, texts);
    const before = this.#lastMinted.get(holder) ?? -1n;
    demand(first > before, "ordered", () => `${request.who} minted ${first} after ${before}`);
    this.#lastMinted.set(holder, last);
    const lagMs = request.now - this.#timeOf(first);
    demand(
      !(lagMs > MAX_LAG_MS),
      "true time",
      () => `${request.who} minted ${first}, backdated by ${lagMs} ms`,
    );
  }

  /** A lease whose holder may mint all of it, so nothing else may lie inside. */
  leased({ who }, lease) {
    this.#leases.push({
      ...lease,
      who,
      pair: lease.datacenter * 2 ** Number(this.workerBits) + lease.worker,
    });
  }

  /** A sequencer's answer, as it leaves the object, against what is on disk at that moment. */
  released({ grant, code }, stored, wrote) {
    if (code) return demand(!wrote, "durable first", () => `a call refused with ${code} wrote`);
    const isCovered = grant.until
      ? stored?.window * 30_000 + 60_000 > grant.until ||
        (stored?.window * 30_000 + 60_000 === grant.until &&
          stored.nextSequence >= grant.firstSequence + grant.width)
      : stored?.reservedUntil > grant.time + Math.floor((grant.slot + grant.count - 1) / grant.width);
    demand(
      isCovered,
      "durable first",
      () => `${JSON.stringify(grant)} left with ${JSON.stringify(stored)} on disk`,
    );
  }

  /** Checks that nothing was given twice. */
  finish() {
    const stretches = this.#stretches.sort(([a], [b]) => (a < b ? -1 : 1));
    for (let i = 1; i < stretches.length; i++) {
      const [[, last, one], [first, , other]] = [stretches[i - 1], stretches[i]];
      demand(first > last, "unique", () => `${first} went to both ${one} and ${other}`);
    }
    for (const [index, lease] of this.#leases.entries()) {
      this.#checkAlone(lease, this.#leases.slice(0, index));
    }
  }

  #checkAlone(lease, others) {
    const meets = (pair, from, until, first, end) =>
      pair === lease.pair &&
      from < lease.until &&
      lease.from < until &&
      first < lease.firstSequence + lease.width &&
      lease.firstSequence < end;
    for (const { pair, from, until, firstSequence, width, who } of others) {
      demand(
        !meets(pair, from, until, firstSequence, firstSequence + width),
        "unique",
        () => `the leases of ${who} and ${lease.who} overlap`,
      );
    }
    this.cells ??= this.#stretches.map(([first, last, who]) => {
      const sequence = Number(BigInt.asUintN(Number(this.sequenceBits), first));
      return [
        this.#pairOf(first),
        this.#timeOf(first),
        this.#timeOf(last) + 1,
        sequence,
        sequence + Number(last - first) + 1,
        who,
      ];
    });
    const inside = this.cells.find((cell) => meets(cell[0], cell[1], cell[2], cell[3], cell[4]));
    demand(!inside, "unique", () => `${inside[5]} got an id inside the lease of ${lease.who}`);
  }
}

/** Even shards: `id % 256` of ids fetched at low traffic, by a chi-squared test that chance fails once in 10^12. */
export class Shards {
  samples = 0;
  #hits = new Array(256).fill(0);

  add(id) {
    this.#hits[Number(BigInt(id) % 256n)]++;
    this.samples++;
  }

  finish() {
    // Fewer samples need fewer, fuller bins.
    const [bins, limit] = this.samples >= 5000 ? [256, 450] : [8, 72];
    if (this.samples < 100) return;
    const hits = new Array(bins).fill(0);
    for (const [shard, count] of this.#hits.entries()) hits[shard % bins] += count;
    const expected = this.samples / bins;
    const chiSquared = hits.reduce((sum, count) => sum + (count - expected) ** 2 / expected, 0);
    demand(
      chiSquared < limit,
      "even shards",
      () => `chi-squared is ${Math.round(chiSquared)} over ${bins} shards`,
    );
  }
}
