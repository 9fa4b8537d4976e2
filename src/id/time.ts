import { invalid, isWhole, mustBe, quote, trimmed } from "./error.ts";

/** Unix ms, a `Date`, or ISO 8601: a date (UTC), or a date and time with an offset. */
export type Time = number | string | Date;

export const DAY_MS = 86_400_000;
/** As ms these are 1973 and 5138. A number outside them was meant in another unit. */
const LEAST_MS = 1e11;
const MOST_MS = 1e14;

// A space stands in for the offset's plus sign, which is what a query string makes of it.
const ISO_8601 =
  /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:(?:T| +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: *(Z|UTC|GMT)|(?: *([+-])| +)(\d\d)(?::?(\d\d))?)?)?$/i;

/** Reads a time as Unix ms. A date with no time is that day's first ms, or with `"end"` its last. */
export function parseTime(field: string, value: unknown, edge: "start" | "end" = "start"): number {
  if (typeof value === "number") return checkUnixMs(field, value);
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.getTime();
  const text = trimmed(value);
  if (/^\d+$/.test(text)) return checkUnixMs(field, Number(text));

  const match = ISO_8601.exec(text);
  if (!match) throw mustBe(field, "Unix ms or ISO 8601, like 2024-05-31 or 2024-05-31T12:00:00Z", value);
  const [
    ,
    year,
    month,
    day,
    hour,
    minute = 0,
    second = 0,
    fraction = "",
    utc,
    sign,
    zoneHour,
    zoneMinute = 0,
  ] = match;
  if (hour && !utc && !zoneHour) {
    throw invalid(
      `${field} ${quote(value)} has no offset, so it could be any zone's time: add Z, or one like +02:00`,
    );
  }

  const midnight = new Date(0);
  midnight.setUTCFullYear(Number(year), Number(month) - 1, Number(day));
  const timeMs = clockMs(hour ?? 0, minute, second) + Number(fraction.slice(0, 3).padEnd(3, "0"));
  const offsetMs = clockMs(zoneHour ?? 0, zoneMinute, 0) * (sign === "-" ? -1 : 1);
  if (midnight.getUTCMonth() !== Number(month) - 1 || Number.isNaN(timeMs + offsetMs)) {
    throw mustBe(field, "a date and time that exist", value);
  }
  return midnight.getTime() + (!hour && edge === "end" ? DAY_MS - 1 : timeMs - offsetMs);
}

function checkUnixMs(field: string, value: number): number {
  if (value === 0 || isWhole(value, LEAST_MS, MOST_MS)) return value;
  if (value > 0 && value < LEAST_MS) {
    throw invalid(`${field} ${value} looks like seconds: give Unix ms, or a date like 2024-05-31`);
  }
  throw mustBe(field, `whole Unix ms up to ${MOST_MS} (not micro- or nanoseconds)`, value);
}

/** NaN for a reading that no clock shows. */
function clockMs(hour: string | number, minute: string | number, second: string | number): number {
  if (Number(hour) > 23 || Number(minute) > 59 || Number(second) > 59) return Number.NaN;
  return ((Number(hour) * 60 + Number(minute)) * 60 + Number(second)) * 1000;
}
