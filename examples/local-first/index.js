import { env } from "cloudflare:workers";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { getCookie, setCookie } from "hono/cookie";
import { verifyId } from "snowflake-edge/verify";

export { default as Ids, Registry, Sequencer } from "snowflake-edge/worker";

const MAX_NOTE_LENGTH = 2000;
const MAX_REQUEST_BYTES = 16_384;
const SESSION_COOKIE = { httpOnly: true, sameSite: "Strict", maxAge: 400 * 86_400 };

// D1 rounds a 64-bit integer as it reads it, so ids come out through CAST.
const LATEST = `
  SELECT CAST(id AS TEXT) AS id, body FROM notes WHERE owner = ? ORDER BY notes.id DESC LIMIT 1000`;

// It returns a row if the note is new, or is this very note sent again. It never changes a stored note.
const SAVE = `
  INSERT INTO notes (id, owner, body) VALUES (?, ?, ?)
  ON CONFLICT (id) DO UPDATE SET body = body WHERE owner = excluded.owner AND body = excluded.body
  RETURNING 1`;

export default new Hono()
  .on("POST", ["/ids/leases", "/ids/day-leases"], (c) =>
    env.IDS.fetch(new Request(c.req.url.replace("/ids/", "/"), c.req.raw)),
  )

  // A random cookie stands in for your sign-in.
  .get("/notes", async (c) => {
    const owner = getCookie(c, "session") || crypto.randomUUID();
    setCookie(c, "session", owner, SESSION_COOKIE);
    return c.json((await env.DB.prepare(LATEST).bind(owner).all()).results);
  })

  .put("/notes/:id", bodyLimit({ maxSize: MAX_REQUEST_BYTES }), async (c) => {
    const owner = getCookie(c, "session");
    if (!owner) return c.text("there is no session", 401);
    const { body, proof } = (await c.req.json().catch(() => null)) ?? {};
    if (typeof body !== "string" || body.length > MAX_NOTE_LENGTH) {
      return c.text(`body must be text of at most ${MAX_NOTE_LENGTH} characters`, 400);
    }

    // Anyone can work out a user's next ids from one of hers, but only she has their proof.
    const id = c.req.param("id");
    if (!(await verifyId(id, proof, env.SNOWFLAKE_SIGNING_KEYS))) {
      return c.text("the proof does not cover this id", 403);
    }
    const isSaved = await env.DB.prepare(SAVE).bind(id, owner, body).first();
    return isSaved ? c.body(null, 204) : c.text("another note has this id", 409);
  });
