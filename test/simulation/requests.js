import { taskOn } from "./world.js";

/** The most that a request's clock reading is behind its isolate's. */
export const MAX_LAG_MS = 60;

/** Runs `work(waitUntil)` as a request: its pending work vanishes when it ends, or is cancelled, unless it is waited for. */
export function runRequest(world, machine, work) {
  const task = taskOn(machine);
  if (world.strikes("lagging request", machine.name)) task.lagMs = world.spread(MAX_LAG_MS);
  let holds = 1;
  let isOver = false;
  const release = () => {
    task.isAlive &&= --holds > 0;
  };
  const end = () => {
    if (!isOver) release();
    isOver = true;
  };
  if (world.strikes("cancelled request", machine.name)) world.after(world.spread(40) - 1, task, end);
  if (world.strikes("request lost with its waitUntil", machine.name)) {
    world.after(world.spread(40) - 1, task, () => Object.assign(task, { isAlive: false }));
  }
  world.task = task;
  const waitUntil = (pending) => {
    holds++;
    pending.then(release, world.fail);
  };
  work(waitUntil).then(end, world.fail);
}
