import { type Client, createClient } from "../client/index.ts";
import { find, input } from "./dom.ts";

/** The three buttons that get an id. */
export function mountWays(onId: (id: string) => void): void {
  const key = input("#key");
  const connect = (): Client => createClient({ url: ".", apiKey: key.value.trim(), keepAlive: false });
  let client = connect();
  key.addEventListener("input", () => {
    client = connect();
  });

  async function askEdge(): Promise<string> {
    const apiKey = key.value.trim();
    const reply = await fetch("id?source=edge", {
      headers: apiKey ? { Authorization: `Bearer ${apiKey}` } : {},
    });
    const body: { id: string; detail?: string } = await reply.json();
    if (!reply.ok) throw new Error(body.detail);
    return body.id;
  }

  const ways = { "#fetched": () => client.nextId(), "#edge": askEdge, "#minted": () => client.mint() };
  for (const [card, getId] of Object.entries(ways)) {
    const show = (id: string, note: string): void => {
      find(`${card} .id`).textContent = id;
      find(`${card} .took`).textContent = note;
      find(`${card} .took`).classList.toggle("failed", !id);
    };
    find(`${card} button`).addEventListener("click", async () => {
      const start = performance.now();
      try {
        const id = await getId();
        const ms = performance.now() - start;
        show(id, ms < 1 ? "in under 1 ms" : `in ${ms.toFixed(ms < 10 ? 1 : 0)} ms`);
        onId(id);
      } catch (error) {
        show("", (error as Error).message);
      }
    });
  }
}
