// Starts Workers on real workerd, each on a direct loopback socket.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import * as runtime from "miniflare";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const scratchDirs = [];
process.on("exit", () => {
  for (const dir of scratchDirs) rmSync(dir, { recursive: true, force: true });
});

/** An empty folder that is removed when the process ends. */
export function scratchDir() {
  scratchDirs.push(mkdtempSync(join(tmpdir(), "snowflake-edge-")));
  return scratchDirs.at(-1);
}

/** Each import of the package, leading to its source. */
const alias = Object.fromEntries(
  Object.entries(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).exports)
    .filter(([, target]) => target.default)
    .map(([path, target]) => [
      path.replace(".", "snowflake-edge"),
      join(ROOT, target.default.replace(/dist\/(.*)\.js/, "src/$1.ts")),
    ]),
);

/** Bundles a file of this project, or `{ source }`, with the package's name leading to `src`. */
export async function bundle(entry, options) {
  const input = entry.source
    ? { stdin: { contents: entry.source, resolveDir: ROOT, loader: "ts" } }
    : { entryPoints: [join(ROOT, entry)] };
  const settings = { bundle: true, write: false, format: "esm", external: ["cloudflare:*"], alias };
  return (await build({ ...input, ...settings, ...options })).outputFiles[0].text;
}

/** The service's bindings. `vars` are settings without their prefix; `limits` is `[ids, leases, day leases]` in 10 s. */
export function serviceBindings({ vars = {}, limits, scriptName } = {}) {
  const object = (className) => ({ className, scriptName, useSQLite: true });
  const limiter = (limit, i) => ({ namespace_id: String(i), simple: { limit, period: 10 } });
  return {
    bindings: Object.fromEntries(Object.entries(vars).map(([name, value]) => [`SNOWFLAKE_${name}`, value])),
    durableObjects: { SNOWFLAKE_SEQUENCER: object("Sequencer"), SNOWFLAKE_REGISTRY: object("Registry") },
    ...(limits && {
      ratelimits: {
        SNOWFLAKE_ID_LIMIT: limiter(limits[0], 1),
        SNOWFLAKE_LEASE_LIMIT: limiter(limits[1], 2),
        ...(limits[2] && { SNOWFLAKE_DAY_LEASE_LIMIT: limiter(limits[2], 3) }),
      },
    }),
  };
}

/** `workers` maps a name to `{ entry, port, ...Miniflare's options }`. Stored state lives in `dir`, if given. */
export async function startWorkers(workers, { dir, ...shared } = {}) {
  const logs = [];
  const described = Object.entries(workers).map(async ([name, { entry, script, port, ...options }]) => ({
    name,
    modules: true,
    script: script ?? (await bundle(entry)),
    compatibilityDate: "2026-04-26",
    unsafeDirectSockets: [{ host: "127.0.0.1", port }],
    ...options,
  }));
  const options = {
    cf: false,
    handleStructuredLogs: ({ message }) => void logs.push(message),
    workers: await Promise.all(described),
    ...shared,
  };
  // CI runs the tests on Miniflare 4 and on 5, which takes its options in another form.
  const miniflare = new runtime.Miniflare(
    runtime.convertV4MiniflareOptions?.({ ...options, resourcePersistencePath: dir }) ?? {
      ...options,
      defaultPersistRoot: dir,
    },
  );
  const sites = {};
  for (const name of Object.keys(workers)) {
    sites[name] = siteAt((await miniflare.unsafeGetDirectURL(name)).origin);
  }
  return {
    ...sites,
    miniflare,
    logs,
    events: (name) =>
      logs.filter((line) => line.startsWith(`{"event":"${name}"`)).map((line) => JSON.parse(line)),
    stop: () => miniflare.dispose(),
  };
}

/** The product alone, as it is deployed. */
export async function startService({ dir, ...options } = {}) {
  const running = await startWorkers(
    { service: { entry: "src/index.ts", ...serviceBindings(options) } },
    { dir },
  );
  return { ...running, ...running.service };
}

export function siteAt(url) {
  /** `request` is a path, or a method and a path. */
  async function send(request, { key, address, json, headers, ...init } = {}) {
    const [, method = "GET", path] = /^(?:([A-Z]+) )?(.*)$/s.exec(request);
    const reply = await fetch(url + path, {
      method,
      body: json && JSON.stringify(json),
      headers: {
        ...(key && { Authorization: `Bearer ${key}` }),
        ...(address && { "CF-Connecting-IP": address }),
        ...(json && { "Content-Type": "application/json" }),
        // After a reply that left the body unread, workerd may drop the connection under the next request.
        ...((json || init.body) && { Connection: "close" }),
        ...headers,
      },
      ...init,
    });
    const text = await reply.text();
    const isJson = text && reply.headers.get("Content-Type")?.includes("json");
    return { status: reply.status, headers: reply.headers, text, body: isJson ? JSON.parse(text) : text };
  }

  /** The body of a reply that must be a success. */
  async function ok(request, options) {
    const { status, body, text } = await send(request, options);
    if (status !== 200) throw new Error(`${request}: ${status} ${text}`);
    return body;
  }

  return { url, send, ok };
}
