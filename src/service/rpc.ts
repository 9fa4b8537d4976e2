import { WorkerEntrypoint } from "cloudflare:workers";
import type { DayLeases, Lease } from "../core/lease.ts";
import { type Encoding, NOTATIONS } from "../id/encoding.ts";
import { mustBe, SnowflakeError } from "../id/error.ts";
import type { Layout, Pair } from "../id/layout.ts";
import { idAt, idsOf } from "../id/run-text.ts";
import type { Env } from "./env.ts";
import type { Node } from "./nodes.ts";
import { type Entry, readFields } from "./read-fields.ts";
import { type Caller, type Service, serviceOf } from "./service.ts";

export interface IdFields extends Partial<Pair> {
  readonly source?: "sequencer" | "edge";
  readonly encoding?: Encoding;
}

export interface LeaseFields extends Partial<Pair> {
  readonly width?: number;
}

export interface DayLeaseFields extends LeaseFields {
  readonly days?: number;
  readonly after?: number;
  readonly stride?: number;
}

/** The methods of a service binding. Its callers are your own Workers, so they need no key and have no limits. */
export class RpcEntrypoint extends WorkerEntrypoint<Env> {
  nextId(fields?: IdFields): Promise<string> {
    return this.#run(async (service, caller) => {
      const read = readFields(service.fields.rpcId, entriesOf(fields));
      return idAt(await service.ids(1, read, caller), 0, NOTATIONS[read.encoding]);
    });
  }

  nextIds(count: number, fields?: IdFields): Promise<string[]> {
    return this.#run(async (service, caller) => {
      const read = readFields(service.fields.rpcIds, [["count", count], ...entriesOf(fields)]);
      return idsOf(await service.ids(read.count, read, caller), NOTATIONS[read.encoding]);
    });
  }

  lease(fields?: LeaseFields): Promise<Lease> {
    return this.#run((service, caller) =>
      service.lease(readFields(service.fields.lease, entriesOf(fields)), caller),
    );
  }

  dayLeases(fields?: DayLeaseFields): Promise<DayLeases> {
    return this.#run((service, caller) =>
      service.dayLeases(readFields(service.fields.dayLeases, entriesOf(fields)), caller),
    );
  }

  claimNode(name: string): Promise<Node> {
    return this.#run((service) =>
      service.nodes.claim(readFields(service.fields.node, [["name", name]]).name),
    );
  }

  layout(): Promise<Layout> {
    return this.#run(async (service) => service.layout());
  }

  async #run<T>(work: (service: Service, caller: Caller) => Promise<T>): Promise<T> {
    try {
      return await work(serviceOf(this.env), { waitUntil: (pending) => this.ctx.waitUntil(pending) });
    } catch (error) {
      // Only an error's message is sure to cross a binding.
      if (!(error instanceof SnowflakeError)) throw new Error(`internal: ${error}`);
      const { code, message, retryAfterMs } = error;
      throw Object.assign(new Error(`${code}: ${message}`), { code, retryAfterMs });
    }
  }
}

function entriesOf(fields: unknown = {}): Entry[] {
  if (typeof fields !== "object" || !fields) throw mustBe("fields", "an object", fields);
  return Object.entries(fields);
}
