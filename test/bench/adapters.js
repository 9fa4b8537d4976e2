import { createClient } from "snowflake-edge";
import { verifyId } from "snowflake-edge/verify";
import { startService } from "../support/workerd.js";
import { alternate, table } from "./report.js";

const SECRET = "a-key-for-the-benchmark";

/** More than `verifyId` remembers, so that taking them in turn checks every signature. */
const PROOFS = 1200;

/** Checks a second, of `[id, proof]` rows that must all pass. */
async function rateOf(rows) {
  const start = performance.now();
  for (const [id, proof] of rows) {
    if (!(await verifyId(id, proof, SECRET))) throw new Error(`${id} did not pass`);
  }
  return (1000 * rows.length) / (performance.now() - start);
}

export async function proofs({ rounds }) {
  const service = await startService({ vars: { SIGNING_KEYS: SECRET } });
  async function mintRows(count) {
    const client = createClient({ url: service.url });
    const rows = (await client.mintMany(count)).map((id) => [id, client.proofOf(id)]);
    client.close();
    return rows;
  }
  const ofOne = await mintRows(10_000);
  const ofMany = [];
  while (ofMany.length < PROOFS) ofMany.push(...(await mintRows(1)));
  await service.stop();

  const rates = await alternate(
    { "ids of one proof": () => rateOf(ofOne), "a new proof each time": () => rateOf(ofMany) },
    rounds,
  );
  table("verifyId in Node, one check after another", ["Checking", "Checks a second"], Object.entries(rates));
}
