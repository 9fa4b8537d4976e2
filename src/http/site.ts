import type { Env } from "../service/env.ts";
import { type Service, serviceOf } from "../service/service.ts";
import { type CrossOrigin, createCrossOrigin } from "./cross-origin.ts";
import { type Authorize, createAuthorize } from "./keys.ts";

/** The service, and the middleware that its settings call for. */
interface Site {
  readonly service: Service;
  readonly authorize: Authorize;
  readonly crossOrigin: CrossOrigin;
}

const sites = new WeakMap<Env, Site>();

/** Throws `misconfigured`. */
export function siteOf(env: Env): Site {
  let site = sites.get(env);
  if (!site) {
    const service = serviceOf(env);
    const { settings } = service;
    site = {
      service,
      authorize: createAuthorize(settings),
      crossOrigin: createCrossOrigin(settings.origins),
    };
    sites.set(env, site);
  }
  return site;
}

/** Broken settings name no origins, and a browser should still be told what is wrong. */
export function crossOriginOf(env: Env): CrossOrigin {
  try {
    return siteOf(env).crossOrigin;
  } catch {
    return createCrossOrigin("*");
  }
}
