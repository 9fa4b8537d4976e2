// Programs as they were written for release 1.
import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { bundle, serviceBindings, startWorkers } from "../support/workerd.js";

const script = await bundle({
  source: `
    import Service from "./test/compat/release-1/worker.js";
    export * from "./test/compat/release-1/worker.js";
    export default class extends Service {
      async fetch(request) {
        if (!request.url.endsWith("/clock")) return super.fetch(request);
        const { at } = await request.json();
        Date.now = () => at;
        return new Response();
      }
    }`,
});

/** Release 1's service, with a clock that can be frozen, under the name that the rig gives its objects. */
export async function startRelease1(vars, { dir, more } = {}) {
  const running = await startWorkers({ objects: { script, ...serviceBindings({ vars }) }, ...more }, { dir });
  let stopped;
  const stop = () => (stopped ??= running.stop());
  onTestFinished(stop);
  return {
    ...running,
    ...running.objects,
    stop,
    setClock: (json) => running.objects.ok("POST /clock", { json }),
  };
}

/** A holder that follows release 1's manual: it takes a lease for a rectangle, and knows no other field. */
export function createPlainHolder(site, request) {
  let lease;
  let receivedAt;
  let last = 0;
  const nextTime = () => Math.max(lease.from + Math.floor(performance.now() - receivedAt), last + 1);

  /** All the ids of the holder's next millisecond. */
  return async function mintMillisecond() {
    if (!lease || nextTime() >= lease.until) {
      lease = await site.ok("POST /leases?width=2", request);
      receivedAt = performance.now();
    }
    last = nextTime();
    const [, datacenterBits, workerBits, sequenceBits] = lease.bits.split(",").map(BigInt);
    const timeAndDatacenter = (BigInt(last - lease.epoch) << datacenterBits) | BigInt(lease.datacenter);
    const high = ((timeAndDatacenter << workerBits) | BigInt(lease.worker)) << sequenceBits;
    return Array.from({ length: lease.width }, (_, i) => String(high | BigInt(lease.firstSequence + i)));
  };
}

const RELAYED = new Set(["POST /ids", "POST /leases", "GET /health"]);

/** A backend that adds its key to release 1's three routes, and answers every other with `otherwise`. */
export async function startRelay(site, key, otherwise) {
  const refused = [];
  const server = createServer(async ({ method, url }, reply) => {
    const route = `${method} ${url.split("?")[0]}`;
    if (!RELAYED.has(route)) {
      refused.push(route);
      return reply.writeHead(otherwise.status, { "Content-Type": otherwise.type }).end(otherwise.body);
    }
    // The service may have stopped first.
    const answer = await site.send(`${method} ${url}`, { key }).catch(() => undefined);
    if (!answer) return reply.destroy();
    reply.writeHead(answer.status, { "Content-Type": answer.headers.get("Content-Type") }).end(answer.text);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, refused };
}
