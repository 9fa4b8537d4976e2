import { type Notation, write } from "./encoding.ts";
import { pack } from "./layout.ts";
import { type Issued, slotAt, timeAt } from "./run.ts";
import { blockAt, createWriter } from "./writer.ts";

function idAt({ shape, pair, run }: Issued, index: number): bigint {
  return pack(shape, timeAt(run, index), pair, run.firstSequence + slotAt(run, index));
}

export function firstIdOf(issued: Issued, notation: Notation): string {
  return write(idAt(issued, 0), notation);
}

export function idsOf({ shape, pair, run }: Issued, notation: Notation): string[] {
  const writer = createWriter(shape, pair, notation);
  const ids = new Array<string>(run.count);
  for (let i = 0; i < run.count; i++) ids[i] = writer(timeAt(run, i), run.firstSequence + slotAt(run, i));
  return ids;
}

/** The ASCII text before, between and after the ids of a list. */
export interface Frame {
  readonly open: string;
  readonly between: string;
  readonly close: string;
}

/** The ids as one list in ASCII. Each block is its first id, copied, with the last two digits patched. */
export function bytesOf(
  issued: Issued,
  notation: Notation,
  { open, between, close }: Frame,
): Uint8Array<ArrayBuffer> {
  const { run } = issued;
  const longest = write(idAt(issued, run.count - 1), notation).length + between.length;
  const bytes = new Uint8Array(open.length + run.count * longest + close.length);
  let at = put(bytes, 0, open);
  for (let index = 0; index < run.count; ) {
    const block = blockAt(idAt(issued, index), notation);
    const count = Math.min(block.size, run.width - slotAt(run, index), run.count - index);
    const stride = put(bytes, put(bytes, at, block.text), between) - at;
    for (let copied = 1; copied < count; copied *= 2) {
      bytes.copyWithin(at + copied * stride, at, at + Math.min(copied, count - copied) * stride);
    }
    patchTails(bytes, { at: at + block.text.length - 2, stride, count, tail: block.tail }, notation.digits);
    at += count * stride;
    index += count;
  }
  return bytes.subarray(0, put(bytes, at - between.length, close));
}

function put(bytes: Uint8Array, at: number, text: string): number {
  for (let i = 0; i < text.length; i++) bytes[at + i] = text.charCodeAt(i);
  return at + text.length;
}

/** Counts on from `tail` in the last two digits of every id after the first. */
function patchTails(
  bytes: Uint8Array,
  { at, stride, count, tail }: { at: number; stride: number; count: number; tail: number },
  digits: string,
): void {
  let high = Math.floor(tail / digits.length);
  let low = tail % digits.length;
  for (let i = at + stride, end = at + count * stride; i < end; i += stride) {
    if (++low === digits.length) {
      low = 0;
      high++;
    }
    bytes[i] = digits.charCodeAt(high);
    bytes[i + 1] = digits.charCodeAt(low);
  }
}
