import type { Pair, Shape } from "./layout.ts";

/** The sequences `[firstSequence, firstSequence + width)` of each millisecond. */
export interface Band {
  readonly firstSequence: number;
  readonly width: number;
}

/**
 * `count` rising ids in a band, however many milliseconds they fill. The first is `slot` places into
 * the band at `time`; a slot past the band's width lies in a later millisecond.
 */
export interface Run extends Band {
  readonly time: number;
  readonly slot: number;
  readonly count: number;
}

/** A run, with all else that its ids are made of. */
export interface Issued {
  readonly shape: Shape;
  readonly pair: Pair;
  readonly run: Run;
}

/** The millisecond of the run's id number `index`. */
export function timeAt(run: Run, index: number): number {
  return run.time + Math.floor((run.slot + index) / run.width);
}

/** How far into the band the run's id number `index` is. */
export function slotAt(run: Run, index: number): number {
  return (run.slot + index) % run.width;
}

export function partOf(run: Run, offset: number, count: number): Run {
  return {
    time: run.time,
    slot: run.slot + offset,
    count,
    firstSequence: run.firstSequence,
    width: run.width,
  };
}
