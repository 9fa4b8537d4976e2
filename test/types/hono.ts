import { Hono } from "hono";
import type { Client } from "snowflake-edge";
import { type SnowflakeVariables, snowflakeRequestId } from "snowflake-edge/hono";
import { expectTypeOf } from "vitest";

declare const client: Client;

new Hono<{ Bindings: { DB: D1Database } }>().use(snowflakeRequestId({ client })).get("/", (c) => {
  expectTypeOf(c.var.requestId).toEqualTypeOf<string>();
  expectTypeOf(c.env.DB).toEqualTypeOf<D1Database>();
  return c.text(c.get("stamp")());
});

const unchained = new Hono<{ Variables: SnowflakeVariables }>();
unchained.use(snowflakeRequestId({ client, waitMs: 0, headerName: undefined }));
unchained.get("/", (c) => c.text(c.get("stamp")()));

// @ts-expect-error: this app has no middleware, and so no stamp.
new Hono().get("/", (c) => c.text(c.get("stamp")()));

// @ts-expect-error: it needs a client.
snowflakeRequestId({});
