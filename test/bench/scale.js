import {
  ADMIN_KEY,
  KEY,
  LOAD_COLUMNS,
  load,
  loadCells,
  ONE_PAIR,
  onPairs,
  product,
  withWorkers,
} from "./load.js";
import { percentile, table } from "./report.js";

/** A Worker that makes one call for each request: over RPC, or with the client over the binding. */
const CALLER = `
  import { env, waitUntil } from "cloudflare:workers";
  import { createClient } from "snowflake-edge";
  const client = createClient({ binding: env.IDS, waitUntil });
  let turn = 0;
  const calls = {
    layout: () => env.IDS.layout(),
    nextId: () => env.IDS.nextId(),
    edge: () => env.IDS.nextId({ source: "edge" }),
    nextIds: (count) => env.IDS.nextIds(count, { datacenter: 2, worker: turn++ & 31 }),
    canned: () => env.CANNED.nextIds(),
    dayLeases: () => env.IDS.dayLeases({ after: 2 ** 52 }),
    clientStamp: () => client.stamp(),
    clientMintMany: (count) => client.mintMany(count),
    clientNextId: () => client.nextId(),
    clientMint: () => client.mint(),
  };
  export default {
    async fetch(request) {
      const [, name, count] = new URL(request.url).pathname.split("/");
      await calls[name](Number(count));
      return new Response();
    },
  };`;

/** What it costs the runtime to carry 100,000 strings that are already made. */
const CANNED = `
  import { WorkerEntrypoint } from "cloudflare:workers";
  const ids = Array.from({ length: 100_000 }, (_, i) => String(1724551110456381440n + BigInt(i)));
  export default class extends WorkerEntrypoint {
    nextIds() { return ids; }
  }`;

/** Counts, connections, pairs and layouts that the code was not tuned on. One round each. */
export function scale({ seconds }) {
  const workers = {
    service: product(),
    small: product({ BITS: "41,2,2,8" }),
    caller: { entry: { source: CALLER }, serviceBindings: { IDS: "service", CANNED: "canned" } },
    canned: { script: CANNED },
  };
  return withWorkers(workers, async ({ service, small, caller }) => {
    const cases = [
      ...[1, 64, 512].map((connections) => ["`/id`, one pair", service, `/id?${ONE_PAIR}`, connections]),
      ...[1, 512].map((connections) => ["`/id?source=edge`", service, "/id?source=edge", connections]),
      ...[1, 7].map((count) => [
        `\`/ids?count=${count}\`, one pair`,
        service,
        `/ids?count=${count}&${ONE_PAIR}`,
        64,
      ]),
      ...[1000, 10_000, 100_000].map((count) => [
        `\`/ids?count=${count}\`, 32 pairs`,
        service,
        onPairs(`/ids?count=${count}`, 32),
        64,
      ]),
      ["`/ids?count=1000`, 32 pairs", service, onPairs("/ids?count=1000", 32), 512],
      ["`/ids?count=100000`, 32 pairs", service, onPairs("/ids?count=100000", 32), 512],
      ["`/id`, 53-bit layout", small, `/id?${ONE_PAIR}`, 64],
      ["`/id?source=edge`, 53-bit layout", small, "/id?source=edge", 64],
      ["*RPC `layout()`, which does no work*", caller, "/layout", 64],
      ["RPC `nextId()`", caller, "/nextId", 64],
      ['RPC `nextId({ source: "edge" })`', caller, "/edge", 64],
      ...[7, 1000, 100_000].map((count) => [`RPC \`nextIds(${count})\``, caller, `/nextIds/${count}`, 1]),
      ["*RPC of 100,000 ready-made strings*", caller, "/canned", 1],
      ["Client in a Worker, `nextId()`", caller, "/clientNextId", 64],
      ["Client in a Worker, `mint()`", caller, "/clientMint", 64],
      ["Client in a Worker, `stamp()`", caller, "/clientStamp", 64],
      ...[7, 10_000].map((count) => [
        `Client in a Worker, \`mintMany(${count})\``,
        caller,
        `/clientMintMany/${count}`,
        1,
      ]),
      ["RPC `dayLeases()`, only the time", caller, "/dayLeases", 64],
      ["`/id`, all 1,024 pairs", service, onPairs("/id?format=json", 1024), 64],
    ];
    const rows = [];
    for (const [title, site, paths, connections] of cases) {
      await load(site, paths, {
        connections: Math.min(64, connections),
        seconds: paths.length === 1024 ? 8 : 1,
      });
      rows.push([title, connections, ...loadCells(await load(site, paths, { connections, seconds }))]);
    }
    table("Other sizes and interfaces", ["Work", "Connections", ...LOAD_COLUMNS], rows);
  });
}

/** Requests that happen once for each object or name, one at a time. */
export function rare() {
  return withWorkers({ service: product() }, async ({ service }) => {
    const rows = [];
    async function time(title, count, status, requestOf) {
      const ms = [];
      for (let i = 0; i < count; i++) {
        const start = performance.now();
        const reply = await service.send(requestOf(i), { key: ADMIN_KEY });
        ms.push(performance.now() - start);
        if (reply.status !== status) throw new Error(`${title}: ${reply.text}`);
      }
      rows.push([title, count, ...[0.5, 0.99, 0.999].map((share) => percentile(ms, share))]);
    }
    const pairs = onPairs("/id?format=json", 256);
    await time("*`/health`*", 1000, 200, () => "/health");
    await time("`/id`, an object's first ever", 256, 200, (i) => pairs[i]);
    await time("A lease, 100 on a pair", 100, 200, () => "POST /leases?datacenter=3&worker=0");
    await time("A lease, 1,000 on a pair", 1000, 200, () => "POST /leases?datacenter=3&worker=1");
    // A refusal holds only until the window ends.
    await new Promise((resolve) => setTimeout(resolve, Date.now() % 30_000 > 25_000 ? 5000 : 0));
    await service.ok("POST /leases?datacenter=3&worker=2&width=1024", { key: KEY });
    await time("A lease, with none left", 1000, 503, () => "POST /leases?datacenter=3&worker=2&width=1024");
    await time("Day leases, 1 day", 1000, 200, () => "POST /day-leases");
    await time("Day leases, 7 days", 1000, 200, () => "POST /day-leases?days=7");
    await time("Day leases, only the time", 1000, 200, () => `POST /day-leases?after=${2 ** 52}`);
    await time("`/status`, 275 pairs in use", 50, 200, () => "/status");
    await time("`/metrics`, the same", 50, 200, () => "/metrics");
    await time("A claim of a new name", 160, 200, (i) => `PUT /nodes/host-${i}`);
    await time("A claim of a known name", 1000, 200, (i) => `PUT /nodes/host-${i % 160}`);
    await time("A claim, with the registry full", 1000, 409, () => "PUT /nodes/one-more");
    table("Rare requests, by `fetch` from Node", ["Work", "Samples", "p50 ms", "p99 ms", "p99.9 ms"], rows);
  });
}
