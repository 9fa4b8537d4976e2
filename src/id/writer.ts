import { type Notation, write } from "./encoding.ts";
import { type Pair, pack, type Shape } from "./layout.ts";

/** Neighbouring ids differ in their last two digits only, so one conversion serves a block of them. */
export interface Block {
  /** The text of the block's first id. */
  readonly text: string;
  /** The value of that id's last two digits. */
  readonly tail: number;
  /** How many ids, from that one on, share its other digits. */
  readonly size: number;
}

export function blockAt(id: bigint, notation: Notation): Block {
  const { digits } = notation;
  const text = write(id, notation);
  const tail = digits.indexOf(text.at(-2) ?? "") * digits.length + digits.indexOf(text.slice(-1));
  return { text, tail, size: text.length < 2 ? 1 : digits.length ** 2 - tail };
}

/** Gives the text of one id of a pair. */
export type Writer = (time: number, sequence: number) => string;

/** A writer that is fast when the ids come in rising order. */
export function createWriter(shape: Shape, pair: Pair, notation: Notation): Writer {
  const { digits } = notation;
  const tails: string[] = [];
  let block: Block;
  let head: string;
  let blockTime: number;
  let blockSequence: number;
  return (time, sequence) => {
    const step = sequence - blockSequence;
    if (time === blockTime && step > 0 && step < block.size) {
      const tail = block.tail + step;
      tails[tail] ??= digits.charAt(tail / digits.length) + digits.charAt(tail % digits.length);
      return head + tails[tail];
    }
    block = blockAt(pack(shape, time, pair, sequence), notation);
    head = block.text.slice(0, -2);
    blockTime = time;
    blockSequence = sequence;
    return block.text;
  };
}
