import { afterAll, expect, onTestFinished, test } from "vitest";
import { bounds } from "../../src/client/index.ts";
import { launchChromium } from "../support/chromium.js";
import { expectDistinct } from "../support/expect.js";
import { serviceBindings, startWorkers } from "../support/workerd.js";

const service = (vars) => ({ entry: "src/index.ts", ...serviceBindings({ vars }) });
const sites = await startWorkers({
  open: service({}),
  keyed: service({ API_KEYS: "an-api-key-for-tests", EPOCH: "2020-01-01" }),
  broken: service({ BITS: "many" }),
});
const browser = await launchChromium();
afterAll(() => Promise.all([browser.close(), sites.stop()]));

async function open({ url }, options) {
  const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"], ...options });
  const requests = [];
  const complaints = [];
  page.on("request", (request) => requests.push(request.url().replace(url, "")));
  page.on("pageerror", (error) => complaints.push(error));
  page.on(
    "console",
    (message) => /Content.Security|Trusted/i.test(message.text()) && complaints.push(message.text()),
  );
  onTestFinished(() => page.close().then(() => expect(complaints).toEqual([])));
  await page.goto(url);
  await page.waitForSelector("#about:not(:empty), #health:not(:empty)");
  return { page, requests, text: (selector) => expect.poll(() => page.innerText(selector)) };
}

test("takes no id until asked, then gets one in each way, by keyboard alone", async () => {
  const { page, requests, text } = await open(sites.open);
  expect(requests).toEqual(["/", "/health"]);
  await page.keyboard.press("Tab");
  const ids = [];
  for (const card of ["#fetched", "#edge", "#minted"]) {
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await text(`${card} output`).toMatch(/^\d{19}\s+in .* ms$/);
    ids.push(await page.innerText(`${card} .id`));
  }
  expectDistinct(ids);
  expect(await page.inputValue("#id")).toBe(ids[2]);
  await page.keyboard.press("Enter");
  await text("#minted .id").not.toBe(ids[2]);
  expect(requests.slice(2).map((path) => path.split("?")[0])).toEqual(["/ids", "/id", "/leases"]);
});

test.each([
  ["discord", "175928847299117063", "2016-04-30T11:18:25.796Z", 42],
  ["twitter", " 1050118621198921728 ", "2018-10-10T20:19:24", 41],
  ["instagram", "2384288897814875714", "2020-08-26T13:43:27", 41],
])("draws an id of %s", async (layout, id, time, timeBits) => {
  const { page, text } = await open(sites.open);
  await page.selectOption("#layout", layout);
  await page.fill("#id", id);
  await text("dl .time dd").toContain(time);
  expect(BigInt(`0b${await page.textContent("#bits")}`)).toBe(BigInt(id));
  expect(await page.locator("#bits .time").count()).toBe(timeBits);
});

test("a bad id stays text, and hides the last result", async () => {
  const { page, text } = await open(sites.open);
  await page.fill("#id", "<img src=x>");
  await text("#decoder .error").toContain('"<img src=x>"');
  expect([
    await page.locator("img").count(),
    await page.isVisible("#bits"),
    await page.isVisible("dl"),
  ]).toEqual([0, false, false]);
});

test("turns dates into SQL in the deployment's layout, to copy", async () => {
  const { page, text } = await open(sites.keyed);
  await page.fill("#from", "2024-05-01");
  await page.fill("#to", "2024-05-31 18:00");
  await text("#range .error").toContain("no offset");
  await page.fill("#to", "2024-05-31");
  await page.click("#copy");
  await text("#copy").toBe("Copied");
  const { min, max } = bounds({ from: "2024-05-01", to: "2024-05-31" }, { epoch: "2020-01-01" });
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(
    `WHERE id BETWEEN ${min} AND ${max}`,
  );
});

test("says when a key is needed, and takes one", async () => {
  const { page, text } = await open(sites.keyed);
  await page.click("#edge button");
  await text("#edge output").toContain("a key is missing");
  await page.click("summary");
  await page.fill("#key", "an-api-key-for-tests");
  for (const card of ["#edge", "#minted"]) {
    await page.click(`${card} button`);
    await text(`${card} .id`).toMatch(/^\d+$/);
  }
});

test("names a broken setting", async () => {
  await (await open(sites.broken)).text("#health").toContain("SNOWFLAKE_BITS");
});

test("fits a small phone, and follows the colour scheme", async () => {
  const colours = [];
  for (const colorScheme of ["light", "dark"]) {
    const { page } = await open(sites.open, { colorScheme, viewport: { width: 320, height: 640 } });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
    colours.push(await page.evaluate(() => getComputedStyle(document.body).color));
  }
  expectDistinct(colours);
});
