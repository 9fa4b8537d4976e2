import { DurableObject } from "cloudflare:workers";
import { checkSameLayout, type Refusal } from "../core/terms.ts";
import type { Layout, Pair } from "../id/layout.ts";
import { readState, sequencerName, writeState } from "./format.ts";

export interface NamedPair extends Pair {
  readonly name: string;
}

interface State {
  /** Absent until the first id or lease. */
  readonly layout?: Layout;
}

const NODE_PREFIX = "node:";

/** The one object that knows the deployment's layout and its named nodes. No method awaits, so none races. */
export class Registry extends DurableObject<unknown> {
  /** Records the first layout it is given, and refuses any other. */
  pinLayout({ epoch, bits }: Layout): Layout | Refusal {
    return this.#withState(({ layout }) => {
      if (layout) return checkSameLayout(layout, { epoch, bits }) ?? layout;
      writeState(this.ctx.storage.kv, { layout: { epoch, bits } });
      return { epoch, bits };
    });
  }

  /** The name's pair: the one it has, or else the first free one of `datacenters`. */
  claim(name: string, datacenters: number[], workers: number): { node: NamedPair; isNew: boolean } | Refusal {
    return this.#withState((state) => {
      const known = this.ctx.storage.kv.get<NamedPair>(NODE_PREFIX + name);
      if (known) return { node: known, isNew: false };

      const taken = new Set(this.#nodes().map(sequencerName));
      for (const datacenter of datacenters) {
        for (let worker = 0; worker < workers; worker++) {
          const node = { name, datacenter, worker };
          if (taken.has(sequencerName(node))) continue;
          // The first node may come before the first id, and needs the format recorded too.
          if (taken.size === 0) writeState(this.ctx.storage.kv, state);
          this.ctx.storage.kv.put(NODE_PREFIX + name, node);
          return { node, isNew: true };
        }
      }
      return {
        code: "no_free_pair",
        detail: `all ${datacenters.length * workers} pairs for nodes are taken. Free one with DELETE /nodes/{name}`,
      };
    });
  }

  find(name: string): { node?: NamedPair } | Refusal {
    return this.#withState(() => ({ node: this.ctx.storage.kv.get<NamedPair>(NODE_PREFIX + name) }));
  }

  list(): { nodes: NamedPair[] } | Refusal {
    return this.#withState(() => ({ nodes: this.#nodes() }));
  }

  /** Safe while the old owner still runs: its pair's sequencer, not the name, keeps ids unique. */
  release(name: string): { released: boolean } | Refusal {
    return this.#withState(() => ({ released: this.ctx.storage.kv.delete(NODE_PREFIX + name) }));
  }

  #nodes(): NamedPair[] {
    return Array.from(this.ctx.storage.kv.list<NamedPair>({ prefix: NODE_PREFIX }), ([, node]) => node);
  }

  #withState<T>(use: (state: State) => T | Refusal): T | Refusal {
    const read = readState<State>(this.ctx.storage.kv);
    return "code" in read ? read : use(read.state ?? {});
  }
}
