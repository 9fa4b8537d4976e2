import { bearerAuth } from "hono/bearer-auth";
import { SnowflakeError } from "../id/error.ts";
import type { Settings } from "../service/settings.ts";
import type { App, Context } from "./context.ts";

/** Who may use a route. `caller` needs a key only if the deployment has closed its ids to strangers. */
export type Access = "anyone" | "caller" | "key" | "admin";

const encoder = new TextEncoder();

/** Checks the request's key against a route's access, and tells whether it had one. */
export type Authorize = (c: Context, access: Access) => Promise<boolean>;

export function createAuthorize({ apiKeys, adminKeys, allowAnonymous }: Settings): Authorize {
  const allKeys = [...apiKeys, ...adminKeys];
  const checkKey = bearerAuth<App>({ verifyToken: matcherOf(allKeys) });
  const checkAdminKey = bearerAuth<App>({ verifyToken: matcherOf(adminKeys) });
  const idsArePublic = apiKeys.length === 0 || allowAnonymous;

  return async (c, access) => {
    const isOpen = access === "anyone" || (access === "caller" && idsArePublic);
    if (isOpen && c.req.header("Authorization") === undefined) return false;
    try {
      await (access === "admin" ? checkAdminKey : checkKey)(c, async () => {});
      return true;
    } catch {
      throw access === "admin"
        ? unauthorized("an admin key", "ADMIN_KEYS", adminKeys)
        : unauthorized("a key", "API_KEYS", allKeys);
    }
  };
}

function unauthorized(kind: string, setting: string, keys: string[]): SnowflakeError {
  return new SnowflakeError(
    "unauthorized",
    keys.length > 0
      ? `${kind} is missing or wrong. Send it as "Authorization: Bearer <key>"`
      : `this deployment does not have ${kind}. Set one with "npx wrangler secret put SNOWFLAKE_${setting}"`,
  );
}

/** Takes the same time whichever key matches, and however much of one. */
function matcherOf(keys: string[]): (token: string) => boolean {
  const encoded = keys.map((key) => encoder.encode(key));
  return (token) => {
    const given = encoder.encode(token);
    let matches = 0;
    for (const key of encoded) {
      // `timingSafeEqual` throws on unequal lengths.
      const sameLength = key.length === given.length;
      matches += Number(crypto.subtle.timingSafeEqual(given, sameLength ? key : given)) & Number(sameLength);
    }
    return matches > 0;
  };
}
