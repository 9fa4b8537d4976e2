// npm run simulate -- [--seconds N] [--seeds N] [--seed S] [--jobs N] [--story NAME] [--trace LINES]
import { parseArgs } from "node:util";
import { addUp } from "./campaign.js";
import { STORY_NAMES } from "./scenario.js";
import { inThread } from "./threads.js";

/** How far apart the jobs' first seeds are, when time and not a count ends them. */
const OPEN_SHARE = 10_000_000;

/** A job goes on after a seed fails, so that one long run shows more than one fault. */
const MAX_FAILURES = 5;

const text = { type: "string" };
const { story, ...numbers } = parseArgs({
  options: { seconds: text, seeds: text, seed: text, jobs: text, story: text, trace: text },
}).values;
if (story && !STORY_NAMES.includes(story))
  throw new Error(`--story must be one of ${STORY_NAMES.join(", ")}`);
const given = Object.entries(numbers).map(([name, value]) => {
  if (!/^[1-9]\d*$/.test(value)) throw new Error(`--${name} must be a whole number above 0`);
  return [name, Number(value)];
});
const options = {
  seed: 1,
  jobs: 1,
  trace: 30,
  ...(!numbers.seeds && { seconds: 10 }),
  ...Object.fromEntries(given),
};
const { seed, jobs, seconds, seeds = jobs * OPEN_SHARE } = options;

const startOf = (job) => seed + Math.floor((seeds * job) / jobs);
const results = await Promise.all(
  Array.from({ length: jobs }, (_, job) => {
    const share = {
      seed: startOf(job),
      seeds: startOf(job + 1) - startOf(job),
      seconds,
      story,
      maxFailures: MAX_FAILURES,
    };
    return inThread(new URL("job.js", import.meta.url), "runCampaign", share);
  }),
);

for (const part of ["totals", "stories", "faults"]) {
  const counts = {};
  for (const result of results) addUp(counts, result[part]);
  console.log(part);
  for (const name of Object.keys(counts).sort())
    console.log(`${counts[name].toLocaleString("en").padStart(15)}  ${name}`);
}
const failures = results.flatMap((result) => result.failures);
failures.forEach(report);
console.log(failures.length > 0 ? `${failures.length} FAILED` : "Every promise held");

function report({ message, trace, replay }) {
  const flags = Object.entries(replay).flatMap(([name, value]) => (value ? `--${name} ${value}` : []));
  console.log([...trace.slice(0, 1), "...", ...trace.slice(1).slice(-options.trace), ""].join("\n"));
  console.log(`${message}\nReplay: npm run simulate -- ${flags.join(" ")}\n`);
  process.exitCode = 1;
}
