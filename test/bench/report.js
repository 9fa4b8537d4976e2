export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];

export function figure(value) {
  return value.toLocaleString(
    "en",
    value >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );
}

export const times = (a, b) => `${figure(a / b)}x`;
export const percent = (a, b) => `${figure((100 * a) / b)}%`;

export function table(title, head, rows) {
  const line = (cells) =>
    `| ${cells.map((cell) => (typeof cell === "number" ? figure(cell) : cell)).join(" | ")} |`;
  console.log([`\n### ${title}\n`, line(head), line(head.map(() => "---")), ...rows.map(line)].join("\n"));
}

/** Runs the contenders in turn, `rounds` times after one to warm up, and gives each one's median of every figure. */
export async function alternate(contenders, rounds) {
  const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, run] of Object.entries(contenders)) {
      const result = await run();
      if (round > 0) results[name].push(result);
    }
  }
  const medians = (runs) => {
    if (typeof runs[0] === "number") return median(runs);
    const middle = Object.keys(runs[0]).map((key) => [key, median(runs.map((run) => run[key]))]);
    return { ...Object.fromEntries(middle), failed: runs.reduce((sum, run) => sum + run.failed, 0) };
  };
  return Object.fromEntries(Object.entries(results).map(([name, runs]) => [name, medians(runs)]));
}
