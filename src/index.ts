export type { DayLease, DayLeases, Lease } from "./core/lease.ts";
export { SnowflakeService as default } from "./http/entrypoint.ts";
export { Registry } from "./objects/registry.ts";
export { Sequencer } from "./objects/sequencer.ts";
export type { Env } from "./service/env.ts";
export type { Node } from "./service/nodes.ts";
export type { DayLeaseFields, IdFields, LeaseFields } from "./service/rpc.ts";
