import { env } from "cloudflare:workers";
import { Hono } from "hono";
import { isId } from "snowflake-edge";

// D1 rounds a 64-bit integer as it reads it, so ids go in as strings and come out through CAST.
const INSERT = "INSERT INTO notes (id, body) VALUES (?, ?)";
// `notes.id` is the integer. A bare `id` in ORDER BY would be the text, and 9 would follow 10.
const PAGE = "SELECT CAST(id AS TEXT) AS id, body FROM notes WHERE notes.id > ? ORDER BY notes.id LIMIT 20";

export default new Hono()
  .post("/notes", async (c) => {
    const id = await env.IDS.nextId();
    await env.DB.prepare(INSERT)
      .bind(id, await c.req.text())
      .run();
    return c.json({ id }, 201);
  })
  .get("/notes", async (c) => {
    const after = c.req.query("after") ?? "0";
    if (!isId(after)) return c.json({ error: "after must be an id" }, 400);
    return c.json((await env.DB.prepare(PAGE).bind(after).all()).results);
  });
