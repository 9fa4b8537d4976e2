// npm run chaos -- [--kills N] [--seed S] [--policy hold|standby|reject] [--bits B]
// Kills workerd under mixed load, moves its real clock, and checks all that callers were given.
// The layout needs 6 sequence bits or more, for day leases.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { createClient, decode } from "snowflake-edge";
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
const DAY_MS = 86_400_000;
const KEY = { key: "a-key-for-chaos-runs" };

const victim = await createVictim({ BITS: values.bits, CLOCK_POLICY: values.policy, ADMIN_KEYS: KEY.key });
await victim.start();
const checker = new Checker();
checker.useLayout(await victim.sites[0].ok("/health"));

const served = { fetched: 0, edge: 0, minted: 0, mintedOffline: 0, leases: 0, dayLeases: 0 };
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

const dayLeases = async () =>
  (await get(`POST /day-leases?days=${1 + below(7)}&stride=${4 ** below(6)}&width=${1 + below(4)}`)).leases;

const connect = (options) =>
  createClient({ url: victim.sites[below(2)].url, apiKey: KEY.key, timeoutMs: 1000, ...options });

/** How far workerd's clock is off. */
let offsetMs = 0;
/** The service's time after each move of its clock. */
const moves = [];
/** For each holder, the date of its last id, the service's time then, and how many moves came before. */
const lastMints = new WeakMap();

/** A holder may start afresh if its last id has been a minute ahead of the service. A reply's age counts too. */
function noteMinted(request, client, minted) {
  const last = lastMints.get(client);
  const leadMs = last && last.time - Math.min(last.serviceTime, ...moves.slice(last.moves));
  checker.minted(request, client, minted, { mayStartAfresh: leadMs > 55_000 });
  const { timestamp } = decode(minted.at(-1), checker.layout);
  lastMints.set(client, { time: timestamp, serviceTime: Date.now() + offsetMs, moves: moves.length });
}

const mintSome = (client) => Array.from({ length: 1 + below(30) }, () => client.mintSync());

/** A holder that is replaced now and then, so that leases of both kinds are asked for all along. */
function passingHolder(days) {
  let client = connect({ days, keepAlive: false });
  async function mint() {
    if (random() < 0.01) client = connect({ days, keepAlive: false });
    await client.ready();
    return mintSome(client);
  }
  return caller("minted", 10, mint, (request, minted) => noteMinted(request, client, minted));
}

/** A default client that is made ready once, and must then never fail, whether or not the service is up. */
async function lastingHolder(client) {
  while (!isOver) {
    const minted = [client.mintSync(), client.mintSync()];
    noteMinted(checker.begin("a lasting holder"), client, minted);
    served[victim.isUp ? "minted" : "mintedOffline"] += minted.length;
    await sleep(10);
  }
  client.close();
}

const lasting = [1, 2].map(() => connect({ timeoutMs: undefined }));
for (const client of lasting) await client.ready();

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
  caller("dayLeases", 500, dayLeases, (request, leases) => {
    for (const lease of leases) checker.leased(request, lease);
  }),
  ...[0, 1, 7].map(passingHolder),
  ...lasting.map(lastingHolder),
]);

async function strike() {
  // Mostly back into time that has been used, and now and then far ahead, into windows or days that have not.
  const moveClock = () => {
    offsetMs +=
      random() < 0.15
        ? 20_000 + below(random() < 0.2 ? DAY_MS : 60_000)
        : -below([10, 1000, 10_000][below(3)]);
    moves.push(Date.now() + offsetMs);
    victim.moveClock(offsetMs);
  };
  for (let kills = 1; kills <= Number(values.kills); kills++) {
    await sleep(50 + below(250));
    if (random() < 0.5) moveClock();
    await sleep(below(250));
    await victim.kill();
    moveClock();
    await victim.start();
    const skewMs = (await victim.sites[0].ok("/status", KEY)).now - Date.now() - offsetMs;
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
