import { decode, type Encoding, type Layout, parse } from "../client/index.ts";
import { KNOWN_LAYOUTS } from "../id/known-layouts.ts";
import { find, input, keepRendered } from "./dom.ts";

const FIELDS = ["time", "datacenter", "worker", "sequence"] as const;

/** The bit diagram. Gives a function that puts one of the service's ids into it. */
export function mountDecoder(own: Layout): (id: string) => void {
  const [id, layoutName, encoding] = [input("#id"), input("#layout"), input("#encoding")];
  // A published Discord id, so that the diagram has something to show before an id is taken.
  if (!id.value) [id.value, layoutName.value] = ["175928847299117063", "discord"];

  const update = keepRendered("#decoder", () => {
    const layout: Layout = KNOWN_LAYOUTS[layoutName.value as keyof typeof KNOWN_LAYOUTS] ?? own;
    const decoded = decode(parse(id.value, encoding.value as Encoding), layout);
    const widths = layout.bits.split(",").map(Number);
    for (const [i, field] of FIELDS.entries()) {
      find(`dl .${field} small`).textContent = `${widths[i]} bits`;
      find(`dl .${field} dd`).textContent = String(decoded[field]);
    }
    drawBits(
      decoded.id,
      FIELDS.flatMap((field, i) => Array<string>(widths[i] ?? 0).fill(field)),
    );
  });

  return (text) => {
    id.value = text;
    layoutName.value = "";
    encoding.value = "decimal";
    update();
  };
}

/** `owners` names the field of each bit that the layout uses. */
function drawBits(id: string, owners: string[]): void {
  const cells = Array.from(BigInt(id).toString(2).padStart(64, "0"), (bit, i) => {
    const cell = document.createElement("span");
    cell.textContent = bit;
    cell.className = owners[i - 64 + owners.length] ?? "unused";
    cell.classList.toggle("on", bit === "1");
    return cell;
  });
  find("#bits").replaceChildren(...cells);
}
