import * as v from "valibot";
import { invalid, mustBe, quote } from "../id/error.ts";

export type Entry = readonly [name: string, value: unknown];

export type Schema = v.ObjectSchema<v.ObjectEntries, undefined>;
export type Read<S extends Schema> = v.InferOutput<S>;

/** Checks named values against a schema. An unknown or repeated name is refused: it could mean another pair. */
export function readFields<S extends Schema>(schema: S, entries: Iterable<Entry>): Read<S> {
  const given: Record<string, unknown> = {};
  for (const [typed, value] of entries) {
    const name = typed.trim().toLowerCase();
    if (name === "_" || value === undefined) continue;
    if (!Object.hasOwn(schema.entries, name)) {
      throw invalid(
        `${quote(typed)} is not a field here. The fields are: ${Object.keys(schema.entries).join(", ") || "none"}`,
      );
    }
    if (name in given) throw invalid(`${name} is given twice`);
    given[name] = value;
  }

  const result = v.safeParse(schema, given, { abortEarly: true });
  if (result.success) return result.output;
  const name = String(result.issues[0].path?.[0].key);
  if (name in given) throw mustBe(name, result.issues[0].message, given[name]);
  const missing = v.safeParse(schema.entries[name] as v.GenericSchema, undefined);
  throw invalid(`${name} is required, and must be ${missing.issues?.[0].message}`);
}
