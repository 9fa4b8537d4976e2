import { cors } from "hono/cors";
import type { Settings } from "../settings/settings.ts";
import type { Context } from "./context.ts";
import { METHODS } from "./routes.ts";

/** Answers a preflight, or adds the CORS headers to a finished reply. */
export type CrossOrigin = (c: Context, reply?: Response) => Promise<Response>;

export function createCrossOrigin(origin: Settings["origins"]): CrossOrigin {
  const apply = cors({ origin, allowMethods: [...METHODS], maxAge: 86_400 });
  // Run before a handler, `cors` makes a reply of its own, and the handler's is then built twice.
  return async (c, reply) => {
    if (reply) c.res = reply;
    return (await apply(c, async () => {})) ?? c.res;
  };
}
