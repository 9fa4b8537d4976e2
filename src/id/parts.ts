import { checkWhole, invalid, mustBe } from "./error.ts";
import { formatTime } from "./iso-time.ts";
import { type LayoutInput, resolveLayout } from "./known-layouts.ts";
import { firstIdAt, type Pair, pack, type Shape } from "./layout.ts";
import { type Id, isCleanDecimal, readDecimal } from "./read.ts";
import { parseTime, type Time } from "./time.ts";

export interface Parts extends Pair {
  readonly timestamp: Time;
  readonly sequence: number;
}

export interface Decoded extends Parts {
  /** In decimal. */
  readonly id: string;
  /** Unix ms. */
  readonly timestamp: number;
  /** ISO 8601, in UTC. */
  readonly time: string;
}

const WORD = 2 ** 32;

/** The value of the nine digits that begin `fromEnd` characters before the end, as far as there are any. */
function digitsOf(text: string, fromEnd: number): number {
  const end = text.length - fromEnd + 9;
  let value = 0;
  for (let i = Math.max(0, end - 9); i < end; i++) value = (value * 10 + text.charCodeAt(i) - 48) | 0;
  return value;
}

/** Takes an id apart. */
export function decode(id: Id, layout?: LayoutInput): Decoded {
  const shape = resolveLayout(layout);
  const text = readDecimal(id);
  const span = shape.datacenters * shape.workers * shape.sequences;

  // Two exact 32-bit words, with no BigInt: the low one by wrapping arithmetic, the high one by
  // rounding, since a double is within a few thousand of any 64-bit number.
  const billions = digitsOf(text, 18) + digitsOf(text, 27) * 1e9;
  const units = digitsOf(text, 9);
  const lowWord = (Math.imul(billions, 1e9) + units) >>> 0;
  const high = Math.round((billions * 1e9 + units - lowWord) / WORD) * WORD;

  // Each term is exact, as `span` is a power of two.
  const fromHigh = Math.floor(high / span);
  const fromLow = Math.floor(lowWord / span);
  const timestamp = shape.epoch + fromHigh + fromLow;
  if (timestamp >= shape.endsAt) {
    throw mustBe("id", `below 2^${shape.totalBits} in the layout ${shape.bits}`, id);
  }
  const low = high - fromHigh * span + (lowWord - fromLow * span);
  const pair = Math.floor(low / shape.sequences);
  const datacenter = Math.floor(pair / shape.workers);
  return {
    id: text,
    timestamp,
    time: formatTime(timestamp),
    datacenter,
    worker: pair - datacenter * shape.workers,
    sequence: low - pair * shape.sequences,
  };
}

/** The inverse of `decode`. It reserves nothing: only ids from the service or a lease are unique. */
export function compose(parts: Parts, layout?: LayoutInput): string {
  const shape = resolveLayout(layout);
  const { timestamp, datacenter, worker, sequence } = parts ?? {};
  const time = typeof timestamp === "number" ? timestamp : parseTime("timestamp", timestamp);
  checkWhole("timestamp", time, shape.epoch, shape.endsAt - 1);
  checkWhole("datacenter", datacenter, 0, shape.datacenters - 1);
  checkWhole("worker", worker, 0, shape.workers - 1);
  checkWhole("sequence", sequence, 0, shape.sequences - 1);
  return pack(shape, time, parts, sequence).toString();
}

/** The least and the greatest id of the times from `from` to `to`, both inclusive. One may be left out. */
export function bounds(
  range: { from?: Time; to?: Time },
  layout?: LayoutInput,
): { min: string; max: string } {
  const shape = resolveLayout(layout);
  const { from, to } = range ?? {};
  if (from === undefined && to === undefined) throw invalid("from or to is required");
  const first = from === undefined ? -Infinity : parseTime("from", from);
  const last = to === undefined ? Infinity : parseTime("to", to, "end");
  if (first > last) {
    throw invalid(`from (${formatTime(first)}) must not be later than to (${formatTime(last)})`);
  }
  if (last < shape.epoch) throw mustBe("to", `in ${lifeOf(shape)}`, to);
  if (first >= shape.endsAt) throw mustBe("from", `in ${lifeOf(shape)}`, from);
  return {
    min: firstIdAt(shape, Math.max(first, shape.epoch)).toString(),
    max: (firstIdAt(shape, Math.min(last + 1, shape.endsAt)) - 1n).toString(),
  };
}

function lifeOf(shape: Shape): string {
  return `the layout's times, ${formatTime(shape.epoch)} to ${formatTime(shape.endsAt - 1)}`;
}

/** Whether `value` is an id of the layout, spelled as the service spells it: no spaces, no leading zeros. */
export function isId(value: unknown, layout?: LayoutInput): value is Id {
  const { totalBits } = resolveLayout(layout);
  if (typeof value !== "bigint" && !(typeof value === "string" && isCleanDecimal(value))) return false;
  return BigInt(value) >> BigInt(totalBits) === 0n;
}
