import { env, waitUntil } from "cloudflare:workers";
import { Hono } from "hono";
import { createClient } from "snowflake-edge";

// The service is a named entrypoint, so the default export stays yours.
export { default as Ids, Registry, Sequencer } from "snowflake-edge/worker";

// wrangler.toml binds IDS to that entrypoint. `exports.Ids` does not exist yet at module scope.
const ids = createClient({ binding: env.IDS, waitUntil });

export default new Hono()
  .post("/orders", async (c) => c.json({ id: await ids.mint({ near: c.req.raw }) }, 201))
  // Only if other programs need the HTTP API. Its keys apply, and their client's `url` ends in /ids.
  .mount("/ids", (request) => env.IDS.fetch(request));
