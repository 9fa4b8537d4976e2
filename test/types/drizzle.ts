import { eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { mysqlTable } from "drizzle-orm/mysql-core";
import { pgTable } from "drizzle-orm/pg-core";
import { sqliteTable } from "drizzle-orm/sqlite-core";
import type { Client } from "snowflake-edge";
import { mysqlId, mysqlIdRef, pgId, pgIdRef, sqliteId, sqliteIdRef, withIds } from "snowflake-edge/drizzle";
import { expectTypeOf } from "vitest";

declare const client: Client;
declare const d1: D1Database;

const pg = pgTable("t", { id: pgId().primaryKey(), parent: pgIdRef("parent_id").notNull() });
const mysql = mysqlTable("t", { id: mysqlId().primaryKey(), parent: mysqlIdRef("parent_id").notNull() });
const sqlite = sqliteTable("t", { id: sqliteId().primaryKey(), parent: sqliteIdRef("parent_id").notNull() });

type Table = typeof pg | typeof mysql | typeof sqlite;
expectTypeOf<Table["$inferSelect"]>().toEqualTypeOf<{ id: string; parent: string }>();
expectTypeOf<{ parent: string }>().toExtend<
  (typeof pg.$inferInsert & typeof mysql.$inferInsert) & typeof sqlite.$inferInsert
>();
expectTypeOf<{ id: string }>().not.toExtend<Table["$inferInsert"]>();

const db = withIds(drizzle(d1, { schema: { sqlite } }), client);
expectTypeOf(await db.query.sqlite.findMany()).toEqualTypeOf<{ id: string; parent: string }[]>();
// @ts-expect-error: an id is never a number.
eq(pg.id, 1);
// @ts-expect-error: it needs a client.
withIds(db);
// @ts-expect-error: it takes Drizzle's database, not the driver's.
withIds(d1, client);
