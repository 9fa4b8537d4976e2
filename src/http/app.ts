import { Hono } from "hono/tiny";
import { quote, SnowflakeError } from "../id/error.ts";
import type { Env } from "../service/env.ts";
import { EventLog } from "../service/events.ts";
import { readFields } from "../service/read-fields.ts";
import { type Service, serviceOf } from "../service/service.ts";
import { type App, type Context, HttpCaller } from "./context.ts";
import { type CrossOrigin, createCrossOrigin } from "./cross-origin.ts";
import { type Authorize, createAuthorize } from "./keys.ts";

import { openApiDocument } from "./openapi.ts";
import { PAGE } from "./page.generated.ts";
import { problem } from "./problem.ts";
import { jsonReply } from "./replies.ts";
import { BodyTooLarge, bodyEntries, urlEntries } from "./request-fields.ts";
import { ROUTES, type Route } from "./routes.ts";
import { type Asked, limitStranger } from "./strangers.ts";

/** The service, and the middleware that its settings call for. */
interface Site {
  readonly service: Service;
  readonly authorize: Authorize;
  readonly crossOrigin: CrossOrigin;
}

const sites = new WeakMap<Env, Site>();
const log = new EventLog();

function siteOf(env: Env): Site {
  let site = sites.get(env);
  if (!site) {
    const service = serviceOf(env);
    site = {
      service,
      authorize: createAuthorize(service.settings),
      crossOrigin: createCrossOrigin(service.settings.origins),
    };
    sites.set(env, site);
  }
  return site;
}

async function serve(route: Route, c: Context): Promise<Response> {
  const { service, authorize } = siteOf(c.env);
  const hasKey = await authorize(c, route.access);
  const entries = urlEntries(c);
  if (c.req.method !== "GET") entries.push(...(await bodyEntries(c)));
  const fields = readFields(service.fields[route.fields], entries);
  const caller = new HttpCaller(c);
  if (route.access === "caller" && !hasKey)
    await limitStranger(c.env, service.settings, fields as Asked, caller.address);
  const reply = await route.handle(service, fields, caller);
  return reply instanceof Response ? reply : jsonReply(reply);
}

/** Adds CORS to a reply. Broken settings name no origins, and a browser should still be told what is wrong. */
function finish(c: Context, reply?: Response): Promise<Response> {
  return (sites.get(c.env)?.crossOrigin ?? createCrossOrigin("*"))(c, reply);
}

/** What is left when no route matches: a preflight, another method of a known path, or nothing. */
function unmatched(c: Context): Promise<Response> {
  try {
    siteOf(c.env);
  } catch {
    // The request that follows a preflight reports the settings.
  }
  if (c.req.method === "OPTIONS") return finish(c);
  const allowed = ["GET", "POST", "PUT", "DELETE"]
    .filter((method) => app.router.match(method, c.req.path)[0].length > 0)
    .join(", ");
  if (!allowed)
    return finish(
      c,
      problem(new SnowflakeError("not_found", `there is no route ${quote(c.req.path)}: see /openapi.json`)),
    );
  const reply = problem(new SnowflakeError("method_not_allowed", `${quote(c.req.path)} takes ${allowed}`));
  reply.headers.set("Allow", allowed);
  return finish(c, reply);
}

function failed(error: Error, c: Context): Promise<Response> {
  if (error instanceof SnowflakeError)
    return finish(c, error instanceof BodyTooLarge ? problem(error, 413) : problem(error));
  log.writeOnce("internal_error", "", { error: error.stack });
  return finish(c, problem(new SnowflakeError("internal", "the service failed unexpectedly: see its log")));
}

// Each path has one handler and no middleware, which lets Hono skip composing them. For so few
// routes the tiny router is as fast as the default one, and starts sooner.
export const app = new Hono<App>({ strict: false });

for (const route of ROUTES) app.on(route.methods, route.path, async (c) => finish(c, await serve(route, c)));
app.get("/openapi.json", (c) => finish(c, jsonReply(openApiDocument(siteOf(c.env).service.fields))));
app.get("/", () => new Response(PAGE.html, { headers: PAGE.headers }));
app.notFound(unmatched);
app.onError(failed);
