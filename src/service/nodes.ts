import { quote, SnowflakeError } from "../id/error.ts";
import { REGISTRY_NAME } from "../objects/format.ts";
import type { NamedPair, Registry } from "../objects/registry.ts";
import type { Settings } from "../settings/settings.ts";
import type { Env } from "./env.ts";
import type { EventLog } from "./events.ts";
import { type Accepted, askObject } from "./object-calls.ts";

export interface Node extends NamedPair {
  readonly standbyDatacenter: number;
}

/** The Worker's side of the registry's named nodes. */
export class Nodes {
  readonly #namespace: Env["SNOWFLAKE_REGISTRY"];
  readonly #settings: Settings;
  readonly #log: EventLog;

  constructor(env: Env, settings: Settings, log: EventLog) {
    this.#namespace = env.SNOWFLAKE_REGISTRY;
    this.#settings = settings;
    this.#log = log;
  }

  async claim(name: string): Promise<Node> {
    const { datacenters, shape } = this.#settings;
    if (datacenters.ofNodes.length === 0) {
      throw new SnowflakeError(
        "no_free_pair",
        "nodes need five datacenter bits, and SNOWFLAKE_DATACENTERS must hold one of 11 to 15 and one for regions",
      );
    }
    const { node, isNew } = await this.#call((registry) =>
      registry.claim(name, datacenters.ofNodes, shape.workers),
    );
    if (isNew) this.#log.write("node_assigned", node);
    return this.#describe(node);
  }

  async find(name: string): Promise<Node> {
    const { node } = await this.#call((registry) => registry.find(name));
    if (!node) {
      throw new SnowflakeError("not_found", `no node has the name ${quote(name)}. Claim it with PUT`);
    }
    return this.#describe(node);
  }

  async list(): Promise<Node[]> {
    const { nodes } = await this.#call((registry) => registry.list());
    return nodes.map((node) => this.#describe(node));
  }

  async release(name: string): Promise<void> {
    await this.#call((registry) => registry.release(name));
  }

  #describe({ name, datacenter, worker }: NamedPair): Node {
    return { name, datacenter, worker, standbyDatacenter: this.#settings.datacenters.standbyOf(datacenter) };
  }

  #call<P extends PromiseLike<object>>(
    call: (registry: DurableObjectStub<Registry>) => P,
  ): Promise<Accepted<P>> {
    return askObject(REGISTRY_NAME, () => call(this.#namespace.getByName(REGISTRY_NAME)), this.#log);
  }
}
