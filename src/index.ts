export type { Lease } from "./core/lease.ts";
export { SnowflakeService as default } from "./http/entrypoint.ts";
export { Registry } from "./objects/registry.ts";
export { Sequencer } from "./objects/sequencer.ts";
export type { Env } from "./service/env.ts";
export type { IdFields, LeaseFields } from "./service/rpc.ts";
