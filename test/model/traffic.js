import { percentile } from "../bench/report.js";
import { MODEL, PRICES } from "./assumptions.js";
import { newTask } from "./clock.js";
import { LONGEST_WAIT_MS } from "./deployment.js";
import { WAYS } from "./ways.js";

/** Requests that arrive at random, each at any of a number of isolates that come and go. */
export class Traffic {
  #isolates = [];
  #open = 0;

  /** `lasting` isolates are never replaced. */
  constructor(deployment, way, { rate, isolates, lasting = false }) {
    Object.assign(this, { deployment, way, rate, isolates, lasting });
  }

  /** Sends requests for `ms`, and gives them. They get their outcomes as the model runs on. */
  async send(ms) {
    const { clock } = this.deployment;
    const requests = [];
    const arrivals = newTask();
    const next = () => clock.after(clock.gapMs(1000 / this.rate), arrive, arrivals);
    const arrive = () => {
      next();
      requests.push(this.#request());
    };
    next();
    await clock.run(ms);
    arrivals.isAlive = false;
    return requests;
  }

  /** Sends requests for `ms`, waits for their answers, and sums them up. */
  async measure(ms) {
    const { clock, usage } = this.deployment;
    const before = { ...usage };
    const requests = await this.send(ms);
    const used = Object.fromEntries(
      Object.keys(usage).map((what) => [what, (usage[what] - before[what]) / requests.length]),
    );
    await clock.run(LONGEST_WAIT_MS, () => this.#open === 0);
    const dollars = Object.keys(used).reduce((sum, what) => sum + used[what] * PRICES[what], 0);
    return { ...summaryOf(requests), used, dollars, requests };
  }

  #request() {
    const { clock } = this.deployment;
    const isolate = this.#anyIsolate();
    const request = { at: clock.now, isFirst: !isolate.hasAnswered };
    const end = (id) => {
      Object.assign(request, { id, ms: clock.now - request.at });
      isolate.hasAnswered = true;
      this.#open--;
    };
    this.#open++;
    clock.task = isolate.caller;
    isolate.getId().then(end, () => end());
    return request;
  }

  #anyIsolate() {
    const { clock } = this.deployment;
    const index = Math.floor(clock.random() * this.isolates);
    const old = this.#isolates[index];
    if (old && (this.lasting || (clock.now < old.endsAt && clock.random() > 1 / MODEL.isolateLifeRequests))) {
      return old;
    }
    // Its caller's timers stop too, once its last requests have had time to end.
    if (old) clock.after(LONGEST_WAIT_MS, () => Object.assign(old.caller, { isAlive: false }), old.caller);
    this.#isolates[index] = {
      getId: WAYS[this.way](this.deployment, this.deployment.newIsolate()),
      caller: newTask(),
      endsAt: clock.now + clock.gapMs(MODEL.isolateLifeMs),
    };
    return this.#isolates[index];
  }
}

/** Times are of the requests that got an id. `laterMs` is the longest after an isolate's first answer. */
export function summaryOf(requests) {
  const served = requests.filter(({ id }) => id);
  const times = served.map(({ ms }) => ms);
  const longest = (some) => some.reduce((most, { ms }) => Math.max(most, ms), 0);
  return {
    p50: percentile(times, 0.5),
    p99: percentile(times, 0.99),
    longestMs: longest(served),
    laterMs: longest(served.filter(({ isFirst }) => !isFirst)),
    refused: 1 - served.length / requests.length,
  };
}

/** Fetches at 10 a second over the same five isolates, before and after `strike()` breaks something. */
export async function afterFault(deployment, way, strike) {
  const traffic = new Traffic(await deployment.age(), way, { rate: 10, isolates: 5, lasting: true });
  await traffic.send(10_000);
  const usual = await traffic.measure(30_000);
  strike(deployment);
  return { usual, struck: await traffic.measure(120_000) };
}

/**
 * One way at one of `TRAFFIC`, once it has warmed up. Every isolate starts cold, as after a deploy,
 * and the rate is reached in `steps`.
 */
export async function steadily(deployment, way, { warmMs, measureMs, steps = 1, ...shape }) {
  const traffic = new Traffic(await deployment.age(), way, shape);
  let warmUp = [];
  for (let step = 1; step <= steps; step++) {
    traffic.rate = (shape.rate * step) / steps;
    warmUp = warmUp.concat(await traffic.send(warmMs / steps));
  }
  return { ...(await traffic.measure(measureMs)), warmUp, traffic };
}
