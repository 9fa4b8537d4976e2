import { createClient } from "../client/index.ts";
import { mountDecoder } from "./decoder.ts";
import { find } from "./dom.ts";
import { mountRange } from "./range.ts";
import { mountWays } from "./ways.ts";

let showId: ((id: string) => void) | undefined;
mountWays((id) => showId?.(id));

try {
  const layout = await createClient({ url: "." }).layout();
  showId = mountDecoder(layout);
  mountRange(layout);
  find("#about").textContent =
    `This service counts from ${new Date(layout.epoch).toISOString()}, in bits of ${layout.bits}.`;
} catch (error) {
  find("#health").textContent = (error as Error).message;
  // Without the service's layout, these would date its ids wrongly.
  for (const card of ["#decoder", "#range"]) find(`section:has(${card})`).hidden = true;
}
