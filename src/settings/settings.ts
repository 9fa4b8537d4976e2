import { MAX_DAYS } from "../core/limits.ts";
import { CLOCK_POLICIES, type ClockPolicy } from "../core/terms.ts";
import { choose, invalid, mustBe, quote, SnowflakeError } from "../id/error.ts";
import { formatTime } from "../id/iso-time.ts";
import { parseEpoch } from "../id/known-layouts.ts";
import { DEFAULT_LAYOUT, type Shape, shapeOf } from "../id/layout.ts";
import { decode } from "../id/parts.ts";
import { DAY_MS, parseTime } from "../id/time.ts";
import { Datacenters } from "./datacenters.ts";

export interface Settings {
  readonly shape: Shape;
  readonly policy: ClockPolicy;
  readonly datacenters: Datacenters;
  /** No id may be dated before this. */
  readonly notBefore: number;
  /** Before this, no day lease is given and fetched ids keep out of the day lane. */
  readonly dayLeasesFrom: number;
  /** The first one signs leases. */
  readonly signingKeys: string[];
  readonly apiKeys: string[];
  readonly adminKeys: string[];
  readonly allowAnonymous: boolean;
  readonly origins: "*" | string[];
}

/** A Worker's variables, secrets and bindings. */
type Vars = { readonly [name: `SNOWFLAKE_${string}`]: unknown };

const PREFIX = "SNOWFLAKE_";
export const NAMES = [
  "EPOCH",
  "BITS",
  "CLOCK_POLICY",
  "DATACENTERS",
  "IDS_ABOVE",
  "DAY_LEASES_FROM",
  "SIGNING_KEYS",
  "API_KEYS",
  "ADMIN_KEYS",
  "ALLOW_ANONYMOUS",
  "ALLOWED_ORIGINS",
] as const;
/** The longest that a day lease of an earlier deployment can outlive it. */
const DAY_LEASE_LIFE_MS = (MAX_DAYS + 2) * DAY_MS;
const MAX_DATACENTERS = 2 ** 16;
const POLICIES = Object.fromEntries(CLOCK_POLICIES.map((policy) => [policy, policy]));

/** Checks every setting, or throws `misconfigured` naming the first that is wrong. */
export function readSettings(env: Vars): Settings {
  const read = <T>(
    name: (typeof NAMES)[number],
    fallback: T,
    parse: (text: string, raw: unknown) => T,
  ): T => {
    const raw: unknown = env[`${PREFIX}${name}`];
    try {
      if (raw === undefined) return fallback;
      if (typeof raw === "object") {
        throw invalid("it must be a string, a number or a boolean. Write a list as one string, with commas");
      }
      const text = String(raw).trim();
      if (!text) throw invalid("it is empty. Give it a value, or remove it");
      return parse(text, raw);
    } catch (error) {
      throw misconfigured(name, (error as Error).message);
    }
  };

  for (const binding of ["SEQUENCER", "REGISTRY"] as const) {
    if (!env[`${PREFIX}${binding}`]) throw misconfigured(binding, "this Durable Object binding is missing");
  }
  checkSpelling(env);
  const epoch = read("EPOCH", DEFAULT_LAYOUT.epoch, parseEpoch);
  const shape = read("BITS", shapeOf({ ...DEFAULT_LAYOUT, epoch }), (bits) => parseShape(epoch, bits));
  const datacenters =
    read("DATACENTERS", undefined, (text) => new Datacenters(shape, listOf(text))) ?? new Datacenters(shape);
  const firstAllowed = read("IDS_ABOVE", undefined, (_, raw) => decode(raw as string, shape).timestamp + 1);
  return {
    shape,
    datacenters,
    policy: read<ClockPolicy>("CLOCK_POLICY", "hold", (text) => {
      const policy = choose("it", POLICIES, text);
      if (policy === "standby") datacenters.checkStandbys();
      return policy;
    }),
    notBefore: firstAllowed ?? epoch,
    dayLeasesFrom: read("DAY_LEASES_FROM", firstAllowed ? firstAllowed + DAY_LEASE_LIFE_MS : 0, (text) =>
      parseTime("it", text),
    ),
    signingKeys: read("SIGNING_KEYS", [], parseKeys),
    apiKeys: read("API_KEYS", [], parseKeys),
    adminKeys: read("ADMIN_KEYS", [], parseKeys),
    allowAnonymous: read("ALLOW_ANONYMOUS", false, (text) =>
      choose("it", { true: true, false: false }, text),
    ),
    origins: read("ALLOWED_ORIGINS", "*", parseOrigins),
  };
}

/** Throws if the settings allow no id of the present time. */
export function checkPresent({ notBefore, shape }: Settings): void {
  const now = Date.now();
  if (now >= shape.endsAt) {
    throw new SnowflakeError(
      "time_exhausted",
      `${PREFIX}EPOCH and ${PREFIX}BITS hold no time after ${formatTime(shape.endsAt - 1)}`,
    );
  }
  const waitMs = notBefore - now;
  if (waitMs <= 0) return;
  if (notBefore === shape.epoch) throw misconfigured("EPOCH", `the clock is ${waitMs} ms before the epoch`);
  throw misconfigured(
    "IDS_ABOVE",
    `ids pass it in ${Math.ceil(waitMs / 1000)} s, at ${formatTime(notBefore)}. If that is far off, ${PREFIX}EPOCH may be wrong`,
  );
}

function misconfigured(name: string, cause: string): SnowflakeError {
  return new SnowflakeError("misconfigured", `${PREFIX}${name}: ${cause}`);
}

/** `SNOWFLAKE_API_KEY` would otherwise leave the service open, and nobody the wiser. */
function checkSpelling(env: Vars): void {
  const gist = (key: string): string => key.toUpperCase().replaceAll("_", "");
  for (const key of Object.keys(env)) {
    const meant = NAMES.find((name) => [gist(key), `${gist(key)}S`].includes(gist(PREFIX + name)));
    if (meant && !(PREFIX + meant in env)) {
      throw misconfigured(meant, `${quote(key)} is set, which looks like a misspelling of it`);
    }
  }
}

function listOf(text: string): string[] {
  const items = text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
  if (items.length === 0) throw invalid("it is an empty list. Give it a value, or remove it");
  return items;
}

function parseShape(epoch: number, bits: string): Shape {
  const shape = shapeOf({ epoch, bits });
  if (shape.totalBits > 63) {
    throw mustBe("bits", "at most 63 in all, so that ids fit a signed 64-bit column", bits);
  }
  if (shape.datacenters > MAX_DATACENTERS) throw mustBe("bits", "at most 16 for the datacenter", bits);
  return shape;
}

function parseKeys(text: string): string[] {
  const keys = listOf(text);
  // The message must not quote the key.
  const bad = keys.findIndex((key) => !/^[\w.~+/-]+=*$/.test(key));
  if (bad < 0) return keys;
  throw invalid(
    `key ${bad + 1} cannot be a bearer token. Use letters, digits and . _ ~ + / -, with commas between keys`,
  );
}

function parseOrigins(text: string): "*" | string[] {
  const origins = listOf(text);
  if (origins.includes("*")) return "*";
  return origins.map((origin) => {
    const url = URL.canParse(origin) ? new URL(origin) : undefined;
    if (
      !url?.host ||
      origin.includes("*") ||
      url.username ||
      url.pathname.length > 1 ||
      url.search ||
      url.hash
    ) {
      throw mustBe(
        "each origin",
        "a scheme and a host with no path or wildcard, like https://app.example.com",
        origin,
      );
    }
    // Not `url.origin`, which is "null" for the schemes of app shells and browser extensions.
    return `${url.protocol}//${url.host}`;
  });
}
