import type { Context, MiddlewareHandler } from "hono";
import type { CallOptions, Client } from "../client/types.ts";

export interface SnowflakeRequestIdOptions {
  readonly client: Client;
  /** Default `X-Request-Id`. Empty, no header is read or set. */
  readonly headerName?: string;
  /** Keep the id that a request came with. Only behind a proxy that you trust to set it. */
  readonly trustIncoming?: boolean;
  /** Called each time a UUID has to stand in for an id. */
  readonly onError?: (error: unknown, c: Context) => void;
}

export interface SnowflakeVariables {
  requestId: string;
  /** A new id for a log line, at once. It never throws: with no lease, it gives a UUID. */
  stamp: () => string;
}

declare module "hono" {
  interface ContextVariableMap extends SnowflakeVariables {}
}

/** How long a request waits for a lease. */
const WAIT_MS = 500;

/** After a wait in vain, requests do not wait for this long. Renewals go on behind them. */
const NO_WAIT_MS = 10_000;

/**
 * Stamps each request with an id minted in this process.
 *
 * @example
 * app.use(snowflakeRequestId({ client }));
 * app.get("/", (c) => {
 *   console.log({ id: c.get("stamp")(), request: c.get("requestId") });
 *   return c.text("Hello");
 * });
 */
export function snowflakeRequestId({
  client,
  headerName = "X-Request-Id",
  trustIncoming = false,
  onError,
}: SnowflakeRequestIdOptions): MiddlewareHandler {
  let gaveUpAt = -Infinity;

  function standIn(error: unknown, c: Context): string {
    try {
      // An async `onError` that rejects would otherwise end a Node process.
      Promise.resolve(onError?.(error, c)).catch(() => {});
    } catch {}
    return crypto.randomUUID();
  }

  async function awaitId(error: unknown, c: Context, call: CallOptions): Promise<string> {
    if (Math.abs(Date.now() - gaveUpAt) < NO_WAIT_MS) return standIn(error, c);
    try {
      await client.ready({ ...call, signal: AbortSignal.timeout(WAIT_MS) });
      return client.mintSync(call);
    } catch (failure) {
      gaveUpAt = Date.now();
      return standIn(failure, c);
    }
  }

  return async function snowflakeRequestId(c, next) {
    const call = { waitUntil: (work: Promise<unknown>) => keepGoing(c, work) };
    let id = trustIncoming && headerName ? c.req.header(headerName) : undefined;
    if (!id || !/^[\w=-]{1,255}$/.test(id)) {
      try {
        id = client.mintSync(call);
      } catch (error) {
        id = await awaitId(error, c, call);
      }
    }
    c.set("requestId", id);
    c.set("stamp", () => {
      try {
        return client.mintSync(call);
      } catch (error) {
        return standIn(error, c);
      }
    });

    await next();
    // Set afterwards, so that a `Response` which the handler built or fetched gets it too.
    if (!headerName || !c.finalized) return;
    try {
      c.res.headers.set(headerName, id);
    } catch {
      c.header(headerName, id);
    }
  };
}

function keepGoing(c: Context, work: Promise<unknown>): void {
  try {
    c.executionCtx.waitUntil(work);
  } catch {
    // Only Workers have an execution context, and only there does work end with its request.
  }
}
