import { NOTATIONS } from "../id/encoding.ts";
import type { Issued } from "../id/run.ts";
import { bytesOf } from "../id/run-bytes.ts";
import { idAt } from "../id/run-text.ts";
import type { FieldsOf } from "../service/fields.ts";

/** With the Workers cache on, a reply without Cache-Control is kept, and its id served again. */
function uncached(type: string): ResponseInit {
  return { headers: new Headers({ "Content-Type": type, "Cache-Control": "no-store" }) };
}

const JSON_REPLY = uncached("application/json");
const TEXT_REPLY = uncached("text/plain; charset=utf-8");
const METRICS_REPLY = uncached("text/plain; version=0.0.4; charset=utf-8");

type Style = Pick<FieldsOf<"id">, "encoding" | "format">;

export function jsonReply(value: unknown): Response {
  return new Response(JSON.stringify(value), JSON_REPLY);
}

export function metricsReply(text: string): Response {
  return new Response(text, METRICS_REPLY);
}

export function idReply(issued: Issued, { encoding, format }: Style): Response {
  const id = idAt(issued, 0, NOTATIONS[encoding]);
  return format === "text"
    ? new Response(id, TEXT_REPLY)
    : new Response(`{"id":"${id}",${pairJson(issued)}}`, JSON_REPLY);
}

export function idsReply(issued: Issued, { encoding, format }: Style): Response {
  const frame =
    format === "text"
      ? { open: "", between: "\n", close: "\n" }
      : { open: '{"ids":["', between: '","', close: `"],${pairJson(issued)}}` };
  return new Response(
    bytesOf(issued, NOTATIONS[encoding], frame),
    format === "text" ? TEXT_REPLY : JSON_REPLY,
  );
}

function pairJson({ pair }: Issued): string {
  return `"datacenter":${pair.datacenter},"worker":${pair.worker}`;
}
