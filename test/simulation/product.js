import { readFileSync } from "node:fs";
import { bundle } from "../support/workerd.js";

const ENTRY = `
  export { Registry } from "./src/objects/registry.ts";
  export { Sequencer } from "./src/objects/sequencer.ts";
  export { RpcEntrypoint } from "./src/service/rpc.ts";
  export { createClient } from "./src/client/client.ts";`;

const RUNTIME = `
  export class DurableObject { constructor(ctx, env) { this.ctx = ctx; this.env = env; } }
  export class WorkerEntrypoint extends DurableObject {}`;

/** Every way that the product can see time or chance leads to the simulated world. */
const define = {
  "Date.now": "host.world.wallNow",
  "performance.now": "host.world.tickNow",
  "Math.random": "host.world.random",
  setTimeout: "host.world.setTimeout",
  clearTimeout: "host.world.clearTimeout",
  "console.warn": "host.world.log",
  "globalThis.navigator": "navigator",
};

/**
 * The product's own source, loaded once as it runs in Workers and once as it runs on a device.
 * `patch` is `{ file, edits }`: pairs of old and new text, changed in the copy in memory.
 */
export async function loadProduct(patch) {
  const plugin = {
    name: "simulation",
    setup(build) {
      build.onResolve({ filter: /^cloudflare:workers$/ }, ({ path }) => ({ path, namespace: "runtime" }));
      build.onLoad({ filter: /./, namespace: "runtime" }, () => ({ contents: RUNTIME }));
      if (patch) {
        build.onLoad({ filter: RegExp(`src/${patch.file}$`) }, ({ path }) => ({
          contents: patched(path, patch),
          loader: "ts",
        }));
      }
    },
  };
  const code = await bundle(
    { source: ENTRY },
    { format: "iife", globalName: "product", external: [], define, plugins: [plugin] },
  );
  const host = {};
  const load = (userAgent) =>
    new Function("host", "navigator", `${code}; return product;`)(host, { userAgent });
  return { host, inWorkers: load("Cloudflare-Workers"), onDevice: load("Browser") };
}

function patched(path, { edits }) {
  let source = readFileSync(path, "utf8");
  for (let i = 0; i < edits.length; i += 2) {
    if (!source.includes(edits[i])) throw new Error(`${path} no longer has: ${edits[i]}`);
    source = source.replace(edits[i], edits[i + 1]);
  }
  return source;
}
