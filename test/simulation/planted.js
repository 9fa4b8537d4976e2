// npm run simulate:planted. Breaks the protocol in one way at a time, in a copy of the source in
// memory, and fails unless the simulator notices each.
import { Violation } from "../support/checker.js";
import { campaign } from "./campaign.js";
import { loadProduct } from "./product.js";

const SEQUENCE = "core/sequence.ts";
const BOUND = "Math.max(pacedAt + RESERVE_MS, cursor.time + 1)";

// biome-ignore format: one fault a line
const PLANTED = [
  ["reply before the write", "objects/sequencer.ts", "writeState(kv, { ...saved, epoch, bits });", "setTimeout(() => { try { writeState(kv, { ...saved, epoch, bits }); } catch {} }, 0);"],
  ["restart below the bound", SEQUENCE, "this.#save = save;", "this.#save = save; saved = { ...saved, reservedUntil: saved.lastTimestamp + 1 };"],
  ["store a bound that does not cover the run", SEQUENCE, BOUND, "pacedAt + RESERVE_MS"],
  ["remember a write that threw", SEQUENCE, "this.#save(saved);", "this.#saved = saved; this.#save(saved);"],
  ["add to the old bound", SEQUENCE, BOUND, "Math.max(pacedAt, this.#saved.reservedUntil, cursor.time) + 5000"],
  ["write on a refused call", SEQUENCE, "if (waitMs > 0)", "if (waitMs > 0) this.#store(now, {}); if (waitMs > 0)"],
  ["never wait", SEQUENCE, "if (waitMs > 0)", "if (false)"],
  ["start every millisecond at sequence 0", SEQUENCE, "count, time, freshSlot)", "count, time, 0)"],
  ["let fetched ids into the lanes", SEQUENCE, "time < leasedUntil(this.#saved)", "false"],
  ["begin a lease under fetched ids", SEQUENCE, "Math.max(now, this.position + 1)", "now"],
  ["ignore IDS_ABOVE in the object", SEQUENCE, "earliest >= terms.notBefore", "true"],
  ["follow the clock back", "core/cursor.ts", "now > cursor.time", "now !== cursor.time"],
  ["give two windows the same sequences", "core/lease.ts", "(window % 2) * laneWidth", "0"],
  ["go back to an earlier window", "core/lease.ts", "Math.max(earliest, ledger.window * WINDOW_MS)", "earliest"],
  ["forgive no rollback", "core/pace.ts", "return now + Math.ceil(this.#forgivenMs);", "return now;"],
  ["mint past the lease's end", "core/minter.ts", "cursor.time >= this.#lease.until", "false"],
  ["begin a new lease below the last id", "core/minter.ts", "Math.max(lease.from, this.position + 1)", "lease.from"],
  ["skip the registry", "objects/registry.ts", "if (layout) return", "if (false) return"],
  ["open a sequence twice", "objects/sequencer.ts", "this.#sequence ??=", "this.#sequence ="],
  ["join a call already sent", "calls/merger.ts", "&& !before.sent", "&& (!before.sent || before.count + count < 9)", "send(batch.count,", "send(Math.max(9, batch.count),"],
  ["give merged requests the same ids", "calls/merger.ts", "const offset = batch.count;", "const offset = 0;"],
  ["wait for ever behind a cancelled call", "calls/merger.ts", "Math.abs(Date.now() - batch.heldAt) < batch.heldMs", "true"],
  ["wait for ever on a cancelled renewal", "mint/holder.ts", "IN_WORKERS ? RENEWAL_MARK_MS : Infinity", "Infinity"],
  ["miss a device's sleep", "mint/clock.ts", "wallMs - tickMs > SLEEP_MS", "false"],
];

const sound = await loadProduct();
for (const [name, file, ...edits] of PLANTED) {
  const broken = await loadProduct({ file, edits });
  // In batches, since uneven shards show only at the end of one.
  let result = { seeds: 0 };
  let seed = 1;
  for (; seed < 20_000 && !result.failure; seed += result.seeds) {
    result = await campaign(broken, { seed, seeds: 400 });
  }
  const { failure } = result;
  const isCaught = failure?.error instanceof Violation && !(await campaign(sound, failure.replay)).failure;
  console.log(
    `${isCaught ? "caught" : "MISSED"}  ${name}: ${failure?.error.message.split(":")[0] ?? "nothing"}, after ${seed - 1} seeds`,
  );
  if (!isCaught) process.exitCode = 1;
}
