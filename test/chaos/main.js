// npm run chaos -- [--kills N] [--seed S] [--policy hold|standby|reject] [--bits B]
// Kills workerd under mixed load, moves its real clock, and checks all that callers were given.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { createClient } from "snowflake-edge";
import { Checker, Violation } from "../support/checker.js";
import { seededRandom } from "../support/random.js";
import { createVictim } from "./victim.js";

const option = (value) => ({ type: "string", default: value });
// Few pairs and few sequences, so that any slip soon collides.
const { values } = parseArgs({
  options: { kills: option("200"), seed: option("1"), policy: option("hold"), bits: option("41,1,1,8") },
});
const random = seededRandom(Number(values.seed));
const below = (limit) => Math.floor(random() * limit);
const KEY = { key: "a-key-for-chaos-runs" };

const victim = await createVictim({ BITS: values.bits, CLOCK_POLICY: values.policy, ADMIN_KEYS: KEY.key });
await victim.start();
const checker = new Checker();
checker.useLayout(await victim.sites[0].ok("/health"));

const served = { fetched: 0, edge: 0, minted: 0, leases: 0 };
let unanswered = 0;
let isOver = false;

/** One caller: `ask` may fail, since the service is often down, but what it gives must pass `check`. */
async function caller(kind, pauseMs, ask, check) {
  while (!isOver) {
    const request = checker.begin(kind);
    const answer = await ask().catch(() => undefined);
    if (answer) {
      check(request, answer);
      served[kind] += answer.length ?? 1;
    } else {
      unanswered++;
    }
    await sleep(answer ? pauseMs : 20);
  }
}

const get = (request) => victim.sites[below(2)].ok(request, { ...KEY, signal: AbortSignal.timeout(2000) });
const ids = (query) => async () =>
  (await get(`/ids?count=${1 + below(random() < 0.1 ? 2000 : 5)}${query}`)).ids;

function holder() {
  const connect = () =>
    createClient({ url: victim.sites[below(2)].url, apiKey: KEY.key, timeoutMs: 1000, keepAlive: false });
  let client = connect();
  async function mint() {
    if (random() < 0.01) client = connect();
    await client.ready();
    return Array.from({ length: 1 + below(30) }, () => client.mintSync());
  }
  return caller("minted", 10, mint, (request, minted) => checker.minted(request, client, minted));
}

const fetchers = ["", "&datacenter=0&worker=0", "&datacenter=0&worker=0", "&datacenter=0&worker=1"];
const load = Promise.all([
  ...[...fetchers, ...fetchers].map((query) =>
    caller("fetched", 0, ids(query), (request, got) => checker.fetched(request, got)),
  ),
  ...[1, 2].map(() => caller("edge", 2, ids("&source=edge"), (request, got) => checker.given(request, got))),
  caller(
    "leases",
    300,
    () => get("POST /leases"),
    (request, lease) => checker.leased(request, lease),
  ),
  holder(),
  holder(),
]);

async function strike() {
  let offsetMs = 0;
  // Mostly back into time that has been used, and now and then far ahead, into windows that have not.
  const moveClock = () => {
    offsetMs += random() < 0.15 ? 20_000 + below(60_000) : -below([10, 1000, 10_000][below(3)]);
    victim.moveClock(offsetMs);
  };
  for (let kills = 1; kills <= Number(values.kills); kills++) {
    await sleep(50 + below(250));
    if (random() < 0.5) moveClock();
    await sleep(below(250));
    await victim.kill();
    moveClock();
    await victim.start();
    const skewMs = (await victim.sites[0].ok("/status/1/1", KEY)).counts.since - Date.now() - offsetMs;
    if (Math.abs(skewMs) > 5000) throw new Error(`workerd's clock did not move: it is ${skewMs} ms off`);
  }
  await sleep(500);
}

try {
  await Promise.race([load, strike()]);
} finally {
  isOver = true;
  await victim.kill();
}
await load;
checker.finish();
for (const [kind, count] of Object.entries(served))
  if (count === 0) throw new Violation(`progress: no ${kind} were served`);
console.log(`${values.kills} kills: no id repeated or out of order.`, { ...served, unanswered });
