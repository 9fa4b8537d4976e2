import { type Encoding, NOTATIONS, notationOf, write } from "./encoding.ts";
import { invalid, mustBe, quote, type SnowflakeError, trimmed } from "./error.ts";

/** An id in decimal. Never a number, which would round it. */
export type Id = string | bigint;

const MAX_ID = "18446744073709551615";

/** Orders decimals that have no leading zeros. */
function order(a: string, b: string): -1 | 0 | 1 {
  if (a.length !== b.length) return a.length < b.length ? -1 : 1;
  return a < b ? -1 : a === b ? 0 : 1;
}

/** Whether `text` is an id of up to 64 bits, spelled the one way that this package writes it. */
export function isCleanDecimal(text: string): boolean {
  if (text === "" || order(text, MAX_ID) > 0) return false;
  for (let i = 0; i < text.length; i++) {
    if ((text.charCodeAt(i) - 48) >>> 0 > 9) return false;
  }
  return text[0] !== "0" || text === "0";
}

/** The clean decimal of an id as people give it. */
export function readDecimal(id: Id): string {
  if (typeof id === "string" && isCleanDecimal(id)) return id;
  const text = typeof id === "bigint" ? id.toString() : trimmed(id).replace(/^0{1,19}(?=\d)/, "");
  if (isCleanDecimal(text)) return text;
  throw typeof id === "number" || /^\d(\.\d+)?e\+?\d+$/i.test(text)
    ? invalid(
        `id ${quote(id)} went through a floating-point number, and may have been rounded on the way: keep ids as strings`,
      )
    : notAnId("decimal digits", id);
}

function notAnId(spelling: string, value: unknown): SnowflakeError {
  return mustBe("id", `${spelling} for a whole number of at most 64 bits`, value);
}

/** Reads an id written in `encoding`, in either case, and gives it in decimal. */
export function parse(text: string, encoding: Encoding = "decimal"): string {
  const { name, digits, length } = notationOf(encoding);
  if (name === "decimal") return readDecimal(text);
  const typed = trimmed(text);
  // Crockford reads the letters that look like digits as those digits.
  const clean =
    name === "hex" ? typed.toLowerCase() : typed.toUpperCase().replace(/[IL]/g, "1").replaceAll("O", "0");
  const values = Array.from(clean, (character) => digits.indexOf(character));
  if (/^\w+$/.test(typed) && clean.length <= length && !values.includes(-1)) {
    const id = values.reduce((sum, value) => sum * BigInt(digits.length) + BigInt(value), 0n);
    if (id >> 64n === 0n) return write(id, NOTATIONS.decimal);
  }
  throw notAnId(`up to ${length} ${name} digits`, text);
}

/** Writes an id in `encoding`. In `base32` and `hex`, text order is id order. */
export function encode(id: Id, encoding: Encoding): string {
  return write(BigInt(readDecimal(id)), notationOf(encoding));
}

/** Orders two ids by value, for `Array.prototype.sort`. */
export function compare(a: Id, b: Id): -1 | 0 | 1 {
  return order(readDecimal(a), readDecimal(b));
}
