import { bodyLimit } from "hono/body-limit";
import { invalid, SnowflakeError } from "../id/error.ts";
import { type Entry, type Read, readFields, type Schema } from "../service/read-fields.ts";
import type { Context } from "./context.ts";

const MAX_BODY_BYTES = 4096;

export class BodyTooLarge extends SnowflakeError {
  constructor() {
    super("invalid_request", `the body must be at most ${MAX_BODY_BYTES} bytes`);
  }
}

const limitBody = bodyLimit({
  maxSize: MAX_BODY_BYTES,
  onError: () => {
    throw new BodyTooLarge();
  },
});

/** Most requests repeat the URL before them, so each schema keeps its last reading. */
const lastRead = new WeakMap<Schema, { url: string; fields: unknown }>();

/** The request's checked fields. */
export function requestFields<S extends Schema>(c: Context, schema: S): Read<S> | Promise<Read<S>> {
  if (c.req.method !== "GET" && c.req.raw.body) {
    return bodyEntries(c).then((entries) => readFields(schema, [...urlEntries(c), ...entries]));
  }
  const { url } = c.req;
  let last = lastRead.get(schema);
  if (last?.url !== url) {
    last = { url, fields: readFields(schema, urlEntries(c)) };
    lastRead.set(schema, last);
  }
  return last.fields as Read<S>;
}

/** The fields in the path and the query, repeats included. */
function urlEntries(c: Context): Entry[] {
  const entries: Entry[] = [];
  const params: Record<string, string> = c.req.param();
  for (const name in params) entries.push([name, params[name]]);
  const queries = c.req.queries();
  for (const name in queries) for (const value of queries[name] ?? []) entries.push([name, value]);
  return entries;
}

/** The fields of a JSON or form body, repeats included. */
async function bodyEntries(c: Context): Promise<Entry[]> {
  await limitBody(c, async () => {});
  const bytes = await c.req.raw.arrayBuffer();
  const text = new TextDecoder().decode(bytes).trim();
  if (!text) return [];
  const type = c.req.header("Content-Type") ?? "";
  try {
    // `curl -d` calls whatever it sends a form.
    if (/form/i.test(type) && !text.startsWith("{")) {
      return [...(await new Response(bytes, { headers: { "Content-Type": type } }).formData())];
    }
    return jsonEntries(text);
  } catch (error) {
    throw invalid(
      `the body must be a JSON object, or a form with its Content-Type: ${(error as Error).message}`,
    );
  }
}

/** `JSON.parse` drops all but the last of a repeated name, so the names are read from the text. */
function jsonEntries(text: string): Entry[] {
  const object: unknown = JSON.parse(text);
  if (!text.startsWith("{")) throw new TypeError("it is another JSON value");
  const entries: Entry[] = [];
  let depth = 0;
  for (const [token, name, colon] of text.matchAll(/("(?:[^"\\]|\\.)*")(\s*:)?|[{}]/g)) {
    if (!name) depth += token === "{" ? 1 : -1;
    else if (colon && depth === 1)
      entries.push([JSON.parse(name), (object as Record<string, unknown>)[JSON.parse(name)]]);
  }
  return entries;
}
