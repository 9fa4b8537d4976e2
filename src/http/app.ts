import { Hono } from "hono/tiny";
import { quote, SnowflakeError } from "../id/error.ts";
import { EventLog } from "../service/events.ts";
import { type Asked, limitAnonymous } from "./anonymous.ts";
import { type App, type Context, HttpCaller } from "./context.ts";
import { openApiDocument } from "./openapi.ts";
import { PAGE } from "./page.generated.ts";
import { problem } from "./problem.ts";
import { jsonReply } from "./replies.ts";
import { BodyTooLarge, requestFields } from "./request-fields.ts";
import { METHODS, ROUTES, type Route } from "./routes.ts";
import { crossOriginOf, siteOf } from "./site.ts";

// Each path has one handler and no middleware, which lets Hono skip composing them. For so few
// routes the tiny router is as fast as the default one, and starts sooner.
export const app = new Hono<App>({ strict: false });

for (const route of ROUTES) app.on(route.methods, route.path, (c) => serve(route, c));
app.get("/openapi.json", (c) => withCors(c, jsonReply(openApiDocument(siteOf(c.env).service.fields))));
app.get("/", () => new Response(PAGE.html, { headers: PAGE.headers }));
app.notFound((c) => withCors(c, c.req.method === "OPTIONS" ? undefined : unmatched(c.req.path)));
app.onError((error, c) => withCors(c, failed(error)));

async function serve(route: Route, c: Context): Promise<Response> {
  const { service, authorize, crossOrigin } = siteOf(c.env);
  const hasKey = await authorize(c, route.access);
  const fields = await requestFields(c, service.fields[route.fields]);
  const caller = new HttpCaller(c, !hasKey);
  if (route.access === "caller" && !hasKey) {
    await limitAnonymous(c.env, service.settings, fields as Asked, caller.address);
  }
  const reply = await route.handle(service, fields, caller);
  return crossOrigin(c, reply instanceof Response ? reply : jsonReply(reply));
}

function withCors(c: Context, reply?: Response): Promise<Response> {
  return crossOriginOf(c.env)(c, reply);
}

function unmatched(path: string): Response {
  const allowed = METHODS.filter((method) => app.router.match(method, path)[0].length > 0).join(", ");
  if (!allowed) {
    return problem(new SnowflakeError("not_found", `no route is ${quote(path)}: see /openapi.json`));
  }
  const reply = problem(new SnowflakeError("method_not_allowed", `${quote(path)} takes ${allowed}`));
  reply.headers.set("Allow", allowed);
  return reply;
}

const log = new EventLog();

function failed(error: Error): Response {
  if (error instanceof BodyTooLarge) return problem(error, 413);
  if (error instanceof SnowflakeError) return problem(error);
  log.writeOnce("internal_error", "", { error: error.stack });
  return problem(new SnowflakeError("internal", "the service failed unexpectedly: see its log"));
}
