import { DAY_MS } from "./time.ts";

/** The character code of the decimal digit of `value` at `place` (1, 10, 100...). */
const digit = (value: number, place: number): number => 48 + ((((value >>> 0) / place) >>> 0) % 10);

const YEAR_10000_MS = 253_402_300_800_000;

/** `Date.prototype.toISOString`, which alone would take several times as long as the rest of `decode`. */
export function formatTime(unixMs: number): string {
  if (unixMs < 0 || unixMs >= YEAR_10000_MS) return new Date(unixMs).toISOString();
  const days = (unixMs / DAY_MS) | 0;
  const ms = (unixMs - days * DAY_MS) | 0;

  // Years are counted from March, so that the leap day comes last: 400 years have 146,097 days, four
  // have 1,461, and five months have 153.
  const quarterDays = 4 * (days + 719_468) + 3;
  const inCentury = (quarterDays % 146_097) | 3;
  const fifthDays = 5 * ((inCentury % 1461) >> 2) + 2;
  const monthsFromMarch = (fifthDays / 153) | 0;
  const year = 100 * ((quarterDays / 146_097) | 0) + ((inCentury / 1461) | 0) + (monthsFromMarch > 9 ? 1 : 0);
  const month = ((monthsFromMarch + 2) % 12) + 1;
  const day = (((fifthDays % 153) / 5) | 0) + 1;

  const hour = (ms / 3_600_000) | 0;
  const minute = ((ms / 60_000) | 0) % 60;
  const second = ((ms / 1000) | 0) % 60;
  // biome-ignore format: one line for the date, one for the time, one for the fraction
  return String.fromCharCode(
    digit(year, 1000), digit(year, 100), digit(year, 10), digit(year, 1), 45, digit(month, 10), digit(month, 1), 45, digit(day, 10), digit(day, 1),
    84, digit(hour, 10), digit(hour, 1), 58, digit(minute, 10), digit(minute, 1), 58, digit(second, 10), digit(second, 1),
    46, digit(ms, 100), digit(ms, 10), digit(ms, 1), 90,
  );
}
