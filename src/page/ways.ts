import { type Connection, explain, hasCode } from "./connection.ts";
import { copyOnClick, find, input, say } from "./dom.ts";

interface Listeners {
  onId(id: string): void;
  onKeyNeeded(): void;
}

/** The three buttons that get an id, and the switch that takes the service away from them. */
export function mountWays(connection: Connection, { onId, onKeyNeeded }: Listeners): void {
  const outage = input("#outage");
  let switched = Promise.resolve();
  outage.addEventListener("change", () => {
    switched = switched.then(async () => {
      // An application takes its lease as it starts. This page waits until one is wanted.
      if (outage.checked) await connection.client.ready().catch(() => {});
      connection.isCut = outage.checked;
    });
  });

  const fetchId = async (path: string): Promise<string> =>
    (await connection.get<{ id: string }>(path, "id")).id;
  mountWay(find("#fetched"), () => fetchId("id"));
  mountWay(find("#edge"), () => fetchId("id?source=edge"));
  mountWay(find("#minted"), () => connection.client.mint());

  function mountWay(card: HTMLElement, getId: () => Promise<string>): void {
    const [output, copy] = [find("output", card), find(".copy", card)];
    copyOnClick(copy, find(".id", card));

    function show(state: "busy" | "done" | "failed", note: string, id = ""): void {
      output.className = state;
      say(find(".id", card), id);
      say(find(".took", card), note);
      copy.hidden = !id;
    }

    // Only the latest press may write to the card, however late an earlier one ends.
    let presses = 0;
    find(".get", card).addEventListener("click", async () => {
      const press = ++presses;
      show("busy", "Waiting for the service…");
      await switched;
      const [start, requests] = [performance.now(), connection.requests];
      try {
        const id = await getId();
        if (press !== presses) return;
        const took = `in ${durationOf(performance.now() - start)}`;
        show("done", connection.requests === requests ? `${took}, with no request` : took, id);
        onId(id);
      } catch (error) {
        if (press !== presses) return;
        show("failed", explain(error));
        if (hasCode(error, "unauthorized")) onKeyNeeded();
      }
    });
  }
}

function durationOf(ms: number): string {
  return ms < 1 ? "under 1 ms" : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}
