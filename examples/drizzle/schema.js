import { relations } from "drizzle-orm";
import { sqliteTable, text } from "drizzle-orm/sqlite-core";
import { sqliteId, sqliteIdRef } from "snowflake-edge/drizzle";

export const lists = sqliteTable("lists", {
  id: sqliteId().primaryKey(),
});

export const items = sqliteTable("items", {
  id: sqliteId().primaryKey(),
  listId: sqliteIdRef("list_id")
    .notNull()
    .references(() => lists.id),
  body: text().notNull(),
});

export const listsRelations = relations(lists, ({ many }) => ({ items: many(items) }));

export const itemsRelations = relations(items, ({ one }) => ({
  list: one(lists, { fields: [items.listId], references: [lists.id] }),
}));
