import { setTimeout as sleep } from "node:timers/promises";
import { LOAD_COLUMNS, load, loadCells, ONE_PAIR, onPairs, product, statusOf, withWorkers } from "./load.js";
import { alternate, percent, table, times } from "./report.js";

const COUNT = 100_000;
const BATCH = `/ids?count=${COUNT}`;
const CEILING = 4_096_000;

/** Large batches: against the layout's ceiling, and in each encoding and format. */
export function batches({ rounds, seconds }) {
  return withWorkers({ service: product() }, async ({ service }) => {
    const one = await load(service, `${BATCH}&${ONE_PAIR}`, { connections: 4, seconds: 10 });
    const { leadMs } = await statusOf(service, "1/1");
    // The milliseconds that it borrowed from the future do not count.
    const sustained = (one.requests * COUNT) / (one.seconds + leadMs / 1000);
    await sleep(1000);
    const many = await load(service, onPairs(BATCH, 32), { connections: 8, seconds: 10 });
    const spread = many.rate * COUNT;
    table(
      "Batches of 100,000 for 10 s",
      ["Pairs", "Ids/s", "Of one pair's ceiling", "Lead after, ms", "Failed"],
      [
        [1, sustained, percent(sustained, CEILING), leadMs, one.failed],
        [32, spread, times(spread, CEILING), (await statusOf(service, "31/0")).leadMs, many.failed],
      ],
    );

    const styles = ["decimal", "base32", "hex"].flatMap((encoding) =>
      ["json", "text"].map((format) => `encoding=${encoding}&format=${format}`),
    );
    const run = (style) => () => load(service, onPairs(`${BATCH}&${style}`, 64), { connections: 1, seconds });
    const r = await alternate(Object.fromEntries(styles.map((style) => [style, run(style)])), rounds);
    table(
      "One batch of 100,000 at a time",
      ["Style", ...LOAD_COLUMNS, "Of decimal JSON"],
      styles.map((style) => [
        `\`${style}\``,
        ...loadCells(r[style]),
        percent(r[style].rate, r[styles[0]].rate),
      ]),
    );
  });
}
