import { choose, invalid, mustBe, quote } from "./error.ts";
import { DEFAULT_LAYOUT, type Layout, type Shape, shapeOf } from "./layout.ts";
import { parseTime, type Time } from "./time.ts";

export const KNOWN_LAYOUTS = {
  twitter: DEFAULT_LAYOUT,
  discord: { epoch: 1420070400000, bits: "42,5,5,12" },
  instagram: { epoch: 1314220021721, bits: "41,0,13,10" },
} satisfies Record<string, Layout>;

/** A known layout's name, or an epoch and bits. What is left out is the default's. */
export type LayoutInput = keyof typeof KNOWN_LAYOUTS | { readonly epoch?: Time; readonly bits?: string };

export function parseEpoch(value: unknown): number {
  const epoch = parseTime("epoch", value);
  if (epoch > Date.now())
    throw invalid(`epoch ${quote(value)} is in the future: ${new Date(epoch).toISOString()}`);
  return epoch;
}

const DEFAULT_SHAPE = /* @__PURE__ */ shapeOf(DEFAULT_LAYOUT);

// Callers decode many ids in one layout, so the last one is kept worked out.
let last: { epoch: unknown; bits: string; shape: Shape } | undefined;

export function resolveLayout(input?: LayoutInput): Shape {
  return input === undefined ? DEFAULT_SHAPE : readLayout(input);
}

function readLayout(input: LayoutInput): Shape {
  const layout = typeof input === "object" && input ? input : choose("layout", KNOWN_LAYOUTS, input);
  const { epoch = DEFAULT_LAYOUT.epoch, bits = DEFAULT_LAYOUT.bits } = layout;
  if (
    layout.epoch === undefined &&
    layout.bits === undefined &&
    Object.getPrototypeOf(layout) !== Object.prototype
  ) {
    // Most likely the promise from `client.layout()`, which would otherwise read as the default.
    throw mustBe("layout", "a name or { epoch, bits }; await a promise first", layout);
  }
  const key = epoch instanceof Date ? epoch.getTime() : epoch;
  if (last?.epoch !== key || last.bits !== bits) {
    last = { epoch: key, bits, shape: shapeOf({ epoch: parseEpoch(epoch), bits }) };
  }
  return last.shape;
}
