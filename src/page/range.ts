import { bounds, type Layout } from "../client/index.ts";
import { find, input, keepRendered } from "./dom.ts";

const WEEK_MS = 7 * 86_400_000;

/** A date range as id bounds, in SQL. */
export function mountRange(layout: Layout): void {
  const [from, to, sql, copy] = [input("#from"), input("#to"), find("#sql"), find("#copy")];
  from.value ||= new Date(Date.now() - WEEK_MS).toISOString().slice(0, 10);
  to.value ||= new Date().toISOString().slice(0, 10);

  keepRendered("#range", () => {
    const { min, max } = bounds(
      { from: from.value.trim() || undefined, to: to.value.trim() || undefined },
      layout,
    );
    sql.textContent = `WHERE id BETWEEN ${min} AND ${max}`;
    copy.textContent = "Copy";
  });

  copy.addEventListener("click", async () => {
    getSelection()?.selectAllChildren(sql);
    try {
      await navigator.clipboard.writeText(sql.textContent);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected";
    }
  });
}
