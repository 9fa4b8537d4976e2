import { seededRandom } from "../support/random.js";

/** Noon, so that a run of a few hours stays within one day. */
const START = Date.UTC(2026, 0, 15, 12);

/** Whatever has timers and can end: a request, or something that lasts. */
export const newTask = () => ({ isAlive: true });

/**
 * Time and chance for the model. The simulator's world has whole milliseconds and few events; this
 * has fractions of one, and a heap that holds the timers of 50,000 requests a second.
 */
export class Clock {
  /** In ms since the run began. */
  now = 0;
  /** What `Date.now()` is wrong by, on every machine. */
  offsetMs = 0;
  task = newTask();
  /** The service's events. */
  logs = [];
  #heap = [];
  #scheduled = 0;

  constructor(seed) {
    this.random = seededRandom(seed);
  }

  wallNow = () => START + Math.floor(this.now) + this.offsetMs;
  log = (line) => this.logs.push(JSON.parse(line));
  setTimeout = (run, ms) => this.after(Math.max(0, ms), run);
  clearTimeout = (event) => {
    if (event) event.run = undefined;
  };
  setInterval = (run, ms) => {
    const tick = () => {
      this.after(ms, tick);
      run();
    };
    this.after(ms, tick);
    return {};
  };
  timeoutSignal = (ms) => {
    const controller = new AbortController();
    this.after(ms, () => controller.abort(new Error("timed out")));
    return controller.signal;
  };

  /** The wait until the next of some events that come at random, `meanMs` apart. */
  gapMs = (meanMs) => -meanMs * Math.log(1 - this.random());

  after(ms, run, task = this.task) {
    const event = { at: this.now + ms, order: this.#scheduled++, task, run };
    const heap = this.#heap;
    let index = heap.length;
    for (; index > 0 && isBefore(event, heap[(index - 1) >> 1]); index = (index - 1) >> 1) {
      heap[index] = heap[(index - 1) >> 1];
    }
    heap[index] = event;
    return event;
  }

  /** Runs events for `ms`, or until `isDone()`. */
  async run(ms, isDone = () => false) {
    const end = this.now + ms;
    while (this.#heap[0]?.at <= end && !isDone()) {
      const { at, task, run } = this.#pop();
      if (!run || !task.isAlive) continue;
      this.now = at;
      this.task = task;
      run();
      // A tick comes only after every promise reaction has run.
      await new Promise(process.nextTick);
    }
    if (!isDone()) this.now = end;
  }

  #pop() {
    const heap = this.#heap;
    const [first] = heap;
    const last = heap.pop();
    if (heap.length === 0) return first;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1], heap[child])) child++;
      if (isBefore(last, heap[child])) break;
      heap[index] = heap[child];
      index = child;
    }
    heap[index] = last;
    return first;
  }
}

const isBefore = (a, b) => a.at < b.at || (a.at === b.at && a.order < b.order);
