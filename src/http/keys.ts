import { bearerAuth } from "hono/bearer-auth";
import { SnowflakeError } from "../id/error.ts";
import type { Settings } from "../settings/settings.ts";
import type { App, Context } from "./context.ts";

/** Who may use a route. `caller` needs a key only if the deployment has closed its ids to anonymous callers. */
export type Access = "anyone" | "caller" | "key" | "admin";

/** Checks the request's key against a route's access, and tells whether it had one. */
export type Authorize = (c: Context, access: Access) => Promise<boolean> | false;

export function createAuthorize({ apiKeys, adminKeys, allowAnonymous }: Settings): Authorize {
  const checkKey = keyCheck("a key", "API_KEYS", [...apiKeys, ...adminKeys]);
  const checkAdminKey = keyCheck("an admin key", "ADMIN_KEYS", adminKeys);
  const idsArePublic = apiKeys.length === 0 || allowAnonymous;

  return (c, access) => {
    const isOpen = access === "anyone" || (access === "caller" && idsArePublic);
    if (isOpen && !c.req.raw.headers.has("Authorization")) return false;
    return access === "admin" ? checkAdminKey(c) : checkKey(c);
  };
}

function keyCheck(kind: string, setting: string, keys: string[]): (c: Context) => Promise<true> {
  // Hono compares in constant time with or without its default SHA-256, which would be paid on every request.
  const check = bearerAuth<App>({ token: keys, hashFunction: (key: string) => key });
  const detail =
    keys.length > 0
      ? `${kind} is missing or wrong. Send it as "Authorization: Bearer <key>"`
      : `this deployment does not have ${kind}. Set one with "npx wrangler secret put SNOWFLAKE_${setting}"`;
  return (c) =>
    check(c, async () => {}).then(
      () => true,
      () => Promise.reject(new SnowflakeError("unauthorized", detail)),
    );
}
