export { mysqlId, mysqlIdRef, pgId, pgIdRef, sqliteId, sqliteIdRef } from "./drizzle-columns.ts";
export { withIds } from "./drizzle-queries.ts";
