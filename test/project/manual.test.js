// Runs every snippet of the manual against a real service.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readSettings } from "../../src/settings/settings.ts";
import { bundle, ROOT, scratchDir, serviceBindings, startWorkers } from "../support/workerd.js";
import { OFFLINE, run } from "../support/wrangler.js";

const read = (...path) => readFileSync(join(ROOT, ...path), "utf8");
const pages = ["README.md", ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)];
const snippets = pages.flatMap((page) =>
  [...read(page).matchAll(/^( *)```(\w*)\n(.*?)^\1```/gms)].map(([, indent, language, code]) => ({
    page,
    language,
    code: code.replace(RegExp(`^${indent}`, "gm"), ""),
  })),
);
const written = (language) => snippets.filter((snippet) => snippet.language === language);

const vars = { API_KEYS: "an-api-key-for-tests", ADMIN_KEYS: "an-admin-key-for-tests" };
const { open, keyed, miniflare, stop } = await startWorkers({
  open: { entry: "src/index.ts", ...serviceBindings(), d1Databases: ["DB"] },
  keyed: { entry: "src/index.ts", ...serviceBindings({ vars }) },
});
afterAll(stop);

const env = {
  ...OFFLINE,
  KEY: "an-api-key-for-tests",
  ADMIN_KEY: "an-admin-key-for-tests",
  no_proxy: "127.0.0.1",
};
const aimed = (code) =>
  code.replace(
    /http:\/\/localhost:8787|https:\/\/ids\.example\.com/g,
    (code.includes("KEY") ? keyed : open).url,
  );
const has = (program) => run(program, ["--version"]).then(Boolean, () => false);

test("every snippet is of a kind that is run, or a diagram", () => {
  expect(new Set(snippets.map(({ language }) => language))).toEqual(
    new Set(["js", "sh", "toml", "sql", "python", "text"]),
  );
});

// What is quoted from an example is run by that example's test.
const examples = readdirSync(join(ROOT, "examples")).map((name) => read("examples", name, "index.js"));
const programs = written("js").filter(({ code }) => !examples.some((example) => example.includes(code)));

test.each(programs)("JavaScript in $page", async ({ code }) => {
  const checked = aimed(code).replace(/^(.*); \/\/ → (.*)$/gm, "assert.deepEqual($1, $2);");
  expect(checked).toContain("assert.deepEqual");
  const file = join(scratchDir(), "snippet.mjs");
  writeFileSync(
    file,
    await bundle({ source: `import assert from "node:assert/strict";\n${checked}` }, { platform: "node" }),
  );
  await run(process.execPath, [file], { env });
});

test.runIf(await has("python3")).each(written("python"))("Python in $page", async ({ code }) => {
  expect(code).toContain("assert");
  await run("python3", ["-c", aimed(code)], { env });
});

const commands = written("sh").flatMap(({ code }) =>
  [...code.matchAll(/^([^#\n].*)\n(?:# (.*))?/gm)].map(([, line, reply]) => [line, reply]),
);

test.runIf(await has("curl")).each(commands.filter(([line]) => line.startsWith("curl")))(
  "%s",
  async (line, reply) => {
    const { stdout } = await run("sh", ["-c", aimed(line)], { env });
    // These routes give other numbers each time.
    const steady = (text) =>
      /\/ids?\b(?!.*32)|\/status/.test(line) ? text.replace(/\b\d[\da-f]*\b/g, "0") : text;
    expect(steady(stdout)).toBe(steady(reply));
  },
);

// The wrangler and package tests run the first five. The rest need an account.
test("every other command is a known one", () => {
  const { version } = JSON.parse(read("package.json"));
  const known = [
    "npm install",
    "npm start",
    "npm run deploy",
    'npm install "git+file://$CHECKOUT"',
    `npm install "$CHECKOUT/snowflake-edge-${version}.tgz"`,
    "npx wrangler login",
    "npx wrangler secret put SNOWFLAKE_API_KEYS",
    "npx wrangler secret put SNOWFLAKE_ADMIN_KEYS",
    "npx wrangler deploy --env staging",
  ];
  expect(
    commands
      .map(([line]) => line)
      .filter((line) => !line.startsWith("curl"))
      .sort(),
  ).toEqual(known.sort());
});

test.each(written("toml"))("settings in $page", async ({ code }) => {
  const config = join(scratchDir(), "wrangler.toml");
  writeFileSync(
    config,
    `${read("wrangler.toml").replace('"src/index.ts"', JSON.stringify(join(ROOT, "src/index.ts")))}\n${code}`,
  );
  const { unstable_readConfig } = await import("wrangler");
  for (const name of code.includes("[env.staging]") ? ["", "staging"] : [""]) {
    const { vars, durable_objects, ratelimits } = unstable_readConfig({ config, env: name || undefined });
    const bindings = Object.fromEntries(durable_objects.bindings.map((binding) => [binding.name, binding]));
    expect(Object.keys(vars)).not.toEqual([]);
    expect(readSettings({ ...bindings, ...vars }).shape.bits).toBe("41,5,5,12");
    expect(ratelimits).toHaveLength(2);
  }
});

test.each(written("sql"))("SQL in $page", async ({ code }) => {
  const db = await miniflare.getD1Database("DB", "open");
  await db.exec(
    `${read("examples/d1/schema.sql")}INSERT INTO notes VALUES (1741610183685046273, 'a'), (9, 'b');`,
  );
  const results = await db.batch(
    code
      .trim()
      .split("\n")
      .map((line) => db.prepare(line)),
  );
  expect(results.map(({ results: rows }) => rows.flatMap(Object.values))).toEqual([
    ["1741610183685046273", "a"],
    [1],
  ]);
});

test.each(pages)("links in %s lead somewhere", (page) => {
  const anchorsOf = (file) =>
    [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...read(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const file = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
