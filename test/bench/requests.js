import {
  KEY,
  LOAD_COLUMNS,
  load,
  loadCells,
  ONE_PAIR,
  product,
  statusOf,
  withWorkers,
  YARDSTICKS,
} from "./load.js";
import { alternate, percent, table, times } from "./report.js";

const ID = `/id?${ONE_PAIR}`;

const varied = (pathOf) => Array.from({ length: 50 }, (_, i) => pathOf(i));

/** Single requests, beside the yardsticks. */
export function requests({ rounds, seconds }) {
  const workers = {
    service: product(),
    yardsticks: YARDSTICKS,
    inClass: { entry: "test/bench/yardsticks-in-class.js" },
  };
  return withWorkers(workers, async ({ service, yardsticks, inClass }) => {
    const on =
      (site, path, connections, key = KEY) =>
      () =>
        load(site, path, { connections, seconds, key });
    async function counted() {
      const before = (await statusOf(service, "1/1")).counts;
      const result = await on(service, ID, 64)();
      const after = (await statusOf(service, "1/1")).counts;
      const calls = (1000 * (after.calls - before.calls)) / result.requests;
      return { ...result, calls, writes: (after.writes - before.writes) / result.seconds };
    }

    const r = await alternate(
      {
        bare: on(yardsticks, "/bare", 64),
        empty: on(yardsticks, "/empty", 64),
        inClass: on(inClass, "/empty", 64),
        plain: on(yardsticks, "/plain", 64),
        id: counted,
        stranger: on(service, "/id", 64, null),
        edge: on(service, "/id?source=edge", 64),
        strangerEdge: on(service, "/id?source=edge", 64, null),
        decode: on(
          service,
          varied((i) => `/decode/${1724551110456381440n + BigInt(i) * 7_777_777_777_777n}`),
          64,
        ),
        bounds: on(
          service,
          varied((i) => `/bounds?from=2024-02-29&to=${2025 + i}-06-30T12:30:00Z`),
          64,
        ),
        health: on(service, "/health", 64),
        call: on(yardsticks, "/call", 1),
        lone: on(service, ID, 1),
      },
      rounds,
    );
    const row = (title, name, ratio = "") => [title, ...loadCells(r[name]), ratio];
    const ofEmpty = (title, name) =>
      row(title, name, `${percent(r[name].rate, r.empty.rate)} of the empty route`);
    const ofPlain = (title, name) =>
      row(title, name, `${times(r[name].rate, r.plain.rate)} the plain design`);
    table(
      "Single requests",
      ["64 connections, unless it says 1", ...LOAD_COLUMNS, "Ratio"],
      [
        row("*Hono route with no middleware*", "bare"),
        row("*Empty route*", "empty"),
        ofEmpty("*Empty route in a Worker that offers RPC*", "inClass"),
        row("*Plain design*", "plain"),
        row("*Empty object call*, 1", "call"),
        ofPlain("`/id`, one pair", "id"),
        ofPlain("`/id`, no key, rate limiter on", "stranger"),
        row("`/id`, one pair, 1", "lone", `${percent(r.lone.rate, r.call.rate)} of the empty call`),
        ofEmpty("`/id?source=edge`", "edge"),
        ofEmpty("The same, no key, rate limiter on", "strangerEdge"),
        ofEmpty("`/decode`", "decode"),
        ofEmpty("`/bounds`", "bounds"),
        ofEmpty("`/health`", "health"),
      ],
    );
    table(
      "Merging",
      ["Object calls per 1,000 requests", "Stored writes a second"],
      [[r.id.calls, r.id.writes]],
    );
  });
}
