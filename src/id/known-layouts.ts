import { choose, invalid, quote } from "./error.ts";
import { formatTime } from "./iso-time.ts";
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
  if (epoch > Date.now()) {
    throw invalid(`epoch ${quote(value)} is in the future: ${formatTime(epoch)}`);
  }
  return epoch;
}

let defaultShape: Shape | undefined;

// Callers decode many ids in one layout, so the last one is kept worked out.
let last: { epoch: unknown; bits: string; shape: Shape } | undefined;

export function resolveLayout(input?: LayoutInput): Shape {
  if (input !== undefined) return readLayout(input);
  defaultShape ??= shapeOf(DEFAULT_LAYOUT);
  return defaultShape;
}

function readLayout(input: LayoutInput): Shape {
  const layout = typeof input === "object" && input ? input : choose("layout", KNOWN_LAYOUTS, input);
  const { epoch = DEFAULT_LAYOUT.epoch, bits = DEFAULT_LAYOUT.bits } = layout;
  // The promise from `client.layout()` would otherwise read as the default.
  if (layout instanceof Promise) throw invalid("layout must be awaited: it is a promise");
  const key = epoch instanceof Date ? epoch.getTime() : epoch;
  if (last?.epoch !== key || last.bits !== bits) {
    last = { epoch: key, bits, shape: shapeOf({ epoch: parseEpoch(epoch), bits }) };
  }
  return last.shape;
}
