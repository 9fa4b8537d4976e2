import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { expectRising, inTurn } from "../support/expect.js";
import { ROOT, serviceBindings, startWorkers } from "../support/workerd.js";

const serviceBinding = { serviceBindings: { IDS: "service" } };
const { logging, d1, logs, miniflare, stop } = await startWorkers({
  service: { entry: "examples/embedded/index.js", ...serviceBindings() },
  logging: { entry: "examples/logging/index.js", ...serviceBinding },
  d1: { entry: "examples/d1/index.js", ...serviceBinding, d1Databases: ["DB"] },
});
afterAll(stop);

test("the logging example stamps the request and each line", async () => {
  const requestId = (await logging.send("/")).headers.get("X-Request-Id");
  await expect.poll(() => logs).toHaveLength(2);
  const lines = logs.map((line) => JSON.parse(line));
  expect(lines).toMatchObject([{ requestId }, { requestId }]);
  expectRising([requestId, ...lines.map(({ id }) => id)]);
});

test("the D1 example keeps every digit, and pages in id order", async () => {
  const db = await miniflare.getD1Database("DB", "d1");
  await db.exec(readFileSync(join(ROOT, "examples/d1/schema.sql"), "utf8"));
  await db.exec("INSERT INTO notes VALUES (636507967185264641, 'shorter')");
  const ids = await inTurn(22, async (i) => (await d1.send("POST /notes", { body: `note ${i}` })).body.id);

  const first = await d1.ok("/notes");
  const second = await d1.ok(`/notes?after=${first.at(-1).id}`);
  expect([...first, ...second].map(({ id }) => id)).toEqual(["636507967185264641", ...ids]);
  expect((await d1.send("/notes?after=1e18")).status).toBe(400);
});
