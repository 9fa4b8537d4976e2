import { expect, onTestFinished } from "vitest";
import { Checker } from "../support/checker.js";
import { atOnce, inTurn } from "../support/expect.js";

export const KEY = "a-key-for-old-and-new";

/** One pair for each region and 256 sequences, so that programs which misread each other soon collide. */
export const VARS = { BITS: "41,1,0,8", API_KEYS: KEY };

export async function checkerFor(site) {
  const checker = new Checker();
  checker.useLayout(await site.ok("/health"));
  return checker;
}

/** A client of either release, which is closed when the test ends. */
export function connect(createClient, options) {
  const client = createClient(options);
  onTestFinished(() => client.close());
  return client;
}

/** Fetches and mints with each method that both releases have. */
export async function exercise(checker, who, client) {
  await client.ready();
  await inTurn(10, async () => {
    checker.fetched(checker.begin(who), [await client.nextId()]);
    checker.fetched(checker.begin(who), await client.nextIds(300));
    checker.minted({ who }, client, [
      await client.mint(),
      ...Array.from({ length: 50 }, () => client.mintSync()),
    ]);
  });
  expect(await client.layout()).toEqual(checker.layout);
}

/** A Worker that imports a client and its middleware from the given modules, and is bound to `service`. */
export function boundApp({ client, middleware, service }) {
  const source = `
    import { env } from "cloudflare:workers";
    import { Hono } from "hono";
    import { createClient } from "${client}";
    import { snowflakeRequestId } from "${middleware}";
    const client = createClient({ binding: env.IDS });
    export default new Hono()
      .use(async (_, next) => client.ready().then(next))
      .use(snowflakeRequestId({ client }))
      .get("/", async (c) => {
        const minted = [c.get("requestId"), c.get("stamp")(), await client.mint()];
        return c.json({ minted, fetched: await client.nextIds(20) });
      });`;
  return { entry: { source }, serviceBindings: { IDS: service } };
}

export async function exerciseApp(checker, who, app) {
  await atOnce(4, () =>
    inTurn(10, async () => {
      const request = checker.begin(who);
      const { minted, fetched } = await app.ok("/");
      checker.given(request, minted);
      checker.fetched(request, fetched);
    }),
  );
}
