// npm run simulate -- [--seconds N] [--seeds N] [--seed S] [--trace LINES]
import { parseArgs } from "node:util";
import { Violation } from "../support/checker.js";
import { campaign } from "./campaign.js";
import { loadProduct } from "./product.js";

const text = { type: "string" };
const { values } = parseArgs({ options: { seconds: text, seeds: text, seed: text, trace: text } });
const given = Object.entries(values).map(([name, value]) => {
  if (!/^\d+$/.test(value)) throw new Error(`--${name} must be a whole number`);
  return [name, Number(value)];
});
const options = { seed: 1, trace: 30, ...(!values.seeds && { seconds: 10 }), ...Object.fromEntries(given) };

const { faults, failure, ...totals } = await campaign(await loadProduct(), options);
for (const [name, count] of [...Object.entries(totals), ...Object.entries(faults).sort()]) {
  console.log(`${count.toLocaleString("en").padStart(15)}  ${name}`);
}
if (failure) {
  const { error, trace, replay } = failure;
  console.log(["", ...trace.slice(0, 1), "...", ...trace.slice(1).slice(-options.trace), ""].join("\n"));
  console.log(
    `${error instanceof Violation ? error.message : error.stack}\nReplay: npm run simulate -- --seed ${replay.seed} --seeds ${replay.seeds}`,
  );
  process.exitCode = 1;
}
