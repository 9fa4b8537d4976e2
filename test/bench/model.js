// The product's own code on a model of Cloudflare. Nothing here is timed, so every run prints the same.
import { MODEL, PRICES, TRAFFIC } from "../model/assumptions.js";
import { Deployment } from "../model/deployment.js";
import { loadProduct } from "../model/product.js";
import { afterFault, steadily, summaryOf } from "../model/traffic.js";
import { WAYS } from "../model/ways.js";
import { figure, percent, table } from "./report.js";

const FLOOD = TRAFFIC.at(-1);

/** The way that meets the whole flood at once. */
const FLOODED_WAY = "fetched, HTTP";

/** A flood is slow to model. So other fetches meet it in steps, and the ways that settle at once have less of it. */
function trafficOf(way, traffic) {
  if (traffic !== FLOOD || way === FLOODED_WAY) return traffic;
  return way.startsWith("fetched") ? { ...FLOOD, steps: 4 } : { ...FLOOD, warmMs: 200, measureMs: 200 };
}

const FAULTS = {
  "The caller's object hangs": ({ objects }) => {
    const [busiest] = [...objects.byName.values()].sort((a, b) => b.calls - a.calls);
    busiest.fault = { hangs: true };
  },
  "Every object answers 2.7 s late": ({ objects }) => {
    objects.fault = { lateMs: 2700 };
  },
};

const HEAD = ["p50 ms", "p99 ms", "Longest ms", "Refused"];
const cellsOf = ({ p50 = "none", p99 = "none", longestMs, refused }) => [
  p50,
  p99,
  longestMs,
  percent(refused, 1),
];

export async function model() {
  const product = await loadProduct();
  console.log(
    `\nModelled, not measured. Assumptions: ${listOf(MODEL)}.\nDollars a million: ${listOf(PRICES)}.`,
  );

  let flood;
  for (const traffic of TRAFFIC) {
    const rows = [];
    for (const way of Object.keys(WAYS)) {
      const result = await steadily(new Deployment(product), way, trafficOf(way, traffic));
      const { laterMs, used, dollars } = result;
      rows.push([way, ...cellsOf(result), laterMs, percent(used.writes, 1), dollars.toFixed(3)]);
      if (traffic === FLOOD && way === FLOODED_WAY) flood = result;
    }
    table(
      `Modelled: ${figure(traffic.rate)} a second in a region (isolates at a time: ${traffic.isolates})`,
      ["Way", ...HEAD, "Longest after an isolate's first", "Writes", "$ a million"],
      rows,
    );
  }

  coldStart(flood.warmUp);
  await ceiling(product);
  await faults(product);
}

function coldStart(requests) {
  const STEP_MS = 400;
  const rows = [];
  for (let from = 0; from < FLOOD.warmMs; from += STEP_MS) {
    const some = requests.filter(
      ({ at }) => at - requests[0].at >= from && at - requests[0].at < from + STEP_MS,
    );
    rows.push([`${from} to ${from + STEP_MS}`, ...cellsOf(summaryOf(some))]);
  }
  table(
    `Modelled: ${figure(FLOOD.rate)} fetches a second, all isolates new`,
    ["From the start, ms", ...HEAD],
    rows,
  );
}

/** An eighth of the flood on an eighth of the pairs, which is as hard for each pair and quicker to run. */
async function ceiling(product) {
  const rows = [];
  for (const isolates of [1000, 2000, 10_000]) {
    const deployment = new Deployment(product, { vars: { BITS: "41,5,2,12" } });
    const traffic = { rate: FLOOD.rate / 8, isolates: isolates / 8, warmMs: 3000, steps: 6, measureMs: 500 };
    const result = await steadily(deployment, "fetched, binding", traffic);
    rows.push([isolates, ...cellsOf(result), result.used.calls]);
  }
  table(
    `Modelled at an eighth of the scale: ${figure(FLOOD.rate)} fetches a second over more isolates`,
    ["Isolates", ...HEAD, "Calls a request"],
    rows,
  );
}

async function faults(product) {
  const rows = [];
  for (const [fault, strike] of Object.entries(FAULTS)) {
    for (const way of ["plain, HTTP", "fetched, HTTP", "fetched, binding"]) {
      const { usual, struck } = await afterFault(new Deployment(product), way, strike);
      const slower = struck.requests.filter(({ ms }) => !(ms <= 2 * usual.p99)).length;
      rows.push([fault, way, ...cellsOf(struck), `${slower} of ${struck.requests.length}`]);
    }
  }
  table(
    "Modelled: two minutes of a fault, at 10 a second",
    ["Fault", "Way", ...HEAD, "Over twice the usual p99"],
    rows,
  );
}

function listOf(values) {
  return Object.entries(values)
    .map(([name, value]) => `${name} ${figure(value)}`)
    .join(", ");
}
