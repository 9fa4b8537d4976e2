import { cpSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { expectRising } from "../support/expect.js";
import { ROOT, scratchDir, serviceBindings, startWorkers } from "../support/workerd.js";
import { dryRun, run, WRANGLER } from "../support/wrangler.js";

const packed = scratchDir();
await run("npm", ["pack", "--pack-destination", packed], { cwd: ROOT });
const tarball = join(packed, readdirSync(packed)[0]);

const bin = (name) => join(ROOT, "node_modules/.bin", name);

test.each([
  ["publint", ["run", tarball, "--strict"], /All good/],
  ["attw", [tarball, "--profile", "esm-only"], /snowflake-edge\/worker/],
])("%s finds nothing wrong", async (name, args, said) => {
  expect((await run(bin(name), args)).stdout).toMatch(said);
});

const CONSUMER = `
  import { Hono } from "hono";
  import { createClient, decode } from "snowflake-edge";
  import { snowflakeRequestId } from "snowflake-edge/hono";

  export async function use(url: string): Promise<string[]> {
    const client = createClient({ url });
    const app = new Hono().use(snowflakeRequestId({ client })).get("/", (c) => c.text(c.get("stamp")()));
    const minted = [await client.mint(), await (await app.request("/")).text()];
    // @ts-expect-error: an id is never a number.
    const never = () => decode(1);
    return [...minted, decode((await client.nextIds(2))[0]).id];
  }`;

const BOUND = `
  import { createClient } from "snowflake-edge";
  import type Snowflake from "snowflake-edge/worker";

  export async function use(env: { IDS: Service<Snowflake> }): Promise<string[]> {
    // @ts-expect-error: there is no such encoding.
    await env.IDS.nextId({ encoding: "base64" });
    return [await env.IDS.nextId(), await createClient({ binding: env.IDS }).mint()];
  }`;

// The git URL installs what is committed.
describe.each([
  ["npm pack", tarball],
  ["a git URL", `git+${pathToFileURL(ROOT)}`],
])("installed from %s", (_, source) => {
  test("the service, the client and their types work, with no wrangler", async () => {
    const cwd = scratchDir();
    writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
    await run("npm", ["install", source], { cwd });
    for (const name of ["wrangler", "workerd", "miniflare"]) {
      expect(existsSync(join(cwd, "node_modules", name))).toBe(false);
    }

    cpSync(join(ROOT, "examples"), cwd, { recursive: true });
    const deploy = (example) => dryRun([process.execPath, WRANGLER, "deploy"], join(cwd, example));
    for (const example of ["logging", "d1"]) expect((await deploy(example)).output).toContain("env.IDS");
    const { service, stop } = await startWorkers({
      service: { script: (await deploy("embedded")).script, ...serviceBindings() },
    });
    onTestFinished(stop);

    writeFileSync(join(cwd, "consumer.ts"), CONSUMER);
    writeFileSync(join(cwd, "bound.ts"), BOUND);
    const tsc = (...args) =>
      run(bin("tsc"), ["--strict", "--module", "nodenext", "--target", "es2022", ...args], { cwd });
    await tsc("consumer.ts");
    await tsc(
      "--noEmit",
      "--skipLibCheck",
      "--lib",
      "es2022",
      "bound.ts",
      join(ROOT, "node_modules/@cloudflare/workers-types/index.d.ts"),
    );

    const main = `import { use } from "./consumer.js"; console.log(JSON.stringify(await use("${service.url}")));`;
    const ids = JSON.parse(
      (await run(process.execPath, ["--input-type=module", "-e", main], { cwd })).stdout,
    );
    expectRising(ids.slice(0, 2));
    expect(ids[2]).toMatch(/^\d{19}$/);
  });
});
