import { Hono } from "hono";
import { expect, test, vi } from "vitest";
import { snowflakeRequestId } from "../../src/adapters/hono.ts";
import { connect, down, silent } from "../client/fake-service.js";
import { expectRising } from "../support/expect.js";

const ID = /^\d{19}$/;
const UUID = /^[\da-f-]{36}$/;

function createApp(options) {
  const { client, service } = connect({ timeoutMs: 2000 });
  const app = new Hono()
    .use(snowflakeRequestId({ client, ...options }))
    .get("/", (c) => c.json([c.get("requestId"), c.get("stamp")(), c.get("stamp")()]))
    .get("/raw", () => new Response("raw"))
    .get("/immutable", () => Response.redirect("https://app.example/"))
    .get("/throws", () => Promise.reject(new Error("no")))
    .onError((_, c) => c.text("failed", 500));
  return { app, service };
}

test("stamps the request, its reply and its log lines", async () => {
  const reply = await createApp({ headerName: "X-Trace" }).app.request("/");
  const ids = await reply.json();
  expectRising(ids);
  expect(reply.headers.get("X-Trace")).toBe(ids[0]);
});

test.each(["/raw", "/immutable", "/throws", "/missing"])("stamps the reply of %s", async (path) => {
  expect((await createApp().app.request(path)).headers.get("X-Request-Id")).toMatch(ID);
});

test.each([
  [false, "theirs", ID],
  [true, "theirs", /^theirs$/],
  [true, 'a" b', ID],
  [true, "x".repeat(256), ID],
])("with trustIncoming %s, the incoming id %j gives %s", async (trustIncoming, incoming, expected) => {
  const reply = await createApp({ trustIncoming }).app.request("/", {
    headers: { "X-Request-Id": incoming },
  });
  expect(reply.headers.get("X-Request-Id")).toMatch(expected);
});

test.each([down, silent])(
  "with the service %o it uses UUIDs, stops waiting, and recovers",
  async (instead) => {
    const onError = vi.fn(() => Promise.reject(new Error("a broken handler")));
    const { app, service } = createApp({ onError });
    service.instead = instead;
    expect(await (await app.request("/")).json()).toEqual(Array(3).fill(expect.stringMatching(UUID)));
    expect(onError).toHaveBeenCalledTimes(3);

    const turnOfTheLoop = new Promise((resolve) => setImmediate(resolve, "waited"));
    expect(await Promise.race([app.request("/raw"), turnOfTheLoop])).toHaveProperty("status", 200);
    service.instead = undefined;
    await expect
      .poll(async () => (await app.request("/")).headers.get("X-Request-Id"), { timeout: 8000 })
      .toMatch(ID);
  },
);
