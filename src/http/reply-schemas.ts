import * as v from "valibot";
import { STATUS_OF } from "./problem.ts";

const whole = v.pipe(v.number(), v.integer());
const unixMs = v.pipe(whole, v.description("Unix ms."));
const id = v.pipe(
  v.string(),
  v.regex(/^[0-9A-Za-z]+$/),
  v.description("A string, since a JSON number would be rounded."),
);
const pair = { datacenter: whole, worker: whole };
const layout = { epoch: unixMs, bits: v.string() };
const proof = v.optional(
  v.pipe(v.string(), v.description("The lease as an HS256 JSON Web Token, if leases are signed.")),
);
const lease = { ...pair, from: unixMs, until: unixMs, firstSequence: whole, width: whole, ...layout, proof };
const node = v.strictObject({ name: v.string(), ...pair, standbyDatacenter: whole });

/** The JSON that each route answers with. The routes' types and the OpenAPI document come from these. */
export const REPLIES = {
  Id: v.strictObject({ id, ...pair }),
  Ids: v.strictObject({ ids: v.array(id), ...pair }),
  Lease: v.strictObject(lease),
  DayLeases: v.strictObject({
    now: unixMs,
    leases: v.array(v.strictObject({ ...lease, stride: whole, mask: whole })),
  }),
  Decoded: v.strictObject({ id, timestamp: unixMs, time: v.string(), ...pair, sequence: whole }),
  Bounds: v.strictObject({ min: id, max: id }),
  Node: node,
  Nodes: v.strictObject({ nodes: v.array(node) }),
  Status: v.strictObject({
    lastTimestamp: unixMs,
    reservedUntil: unixMs,
    leadMs: whole,
    leasedUntil: unixMs,
    counts: v.strictObject({
      since: unixMs,
      calls: whole,
      ids: whole,
      leases: whole,
      writes: whole,
      carries: whole,
      rollbacks: whole,
    }),
  }),
  Layout: v.strictObject(layout),
  Problem: v.strictObject({
    status: whole,
    title: v.string(),
    detail: v.string(),
    code: v.picklist(Object.keys(STATUS_OF)),
  }),
};

export type ReplyName = keyof typeof REPLIES;
export type ReplyOf<K extends ReplyName> = v.InferOutput<(typeof REPLIES)[K]>;
