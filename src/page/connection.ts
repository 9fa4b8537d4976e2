import { type Client, createClient, type ErrorCode, SnowflakeError } from "../client/index.ts";

const TIMEOUT_MS = 5000;

/** Everything that the page asks of the service goes through here. */
export class Connection {
  /** Stands in for an outage, so that a visitor can see minting go on through one. */
  isCut = false;
  /** How many have been sent. */
  requests = 0;
  #key = "";
  #client: Client | undefined;

  get key(): string {
    return this.#key;
  }

  /** The next `client` is a new one, which does not remember being refused. */
  set key(key: string) {
    this.#key = key;
    this.#client = undefined;
  }

  get client(): Client {
    this.#client ??= createClient({
      url: ".",
      apiKey: this.#key,
      timeoutMs: TIMEOUT_MS,
      keepAlive: false,
      fetch: (url, init) => this.#fetch(url, init),
    });
    return this.#client;
  }

  /** The JSON at `path`, which must have the field `expected`. Throws as the client does. */
  async get<T>(path: string, expected: keyof T, key = this.#key): Promise<T> {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const headers: HeadersInit = key ? { Authorization: `Bearer ${key}` } : {};
    const reply = await this.#fetch(path, { headers, signal, cache: "no-store" }).catch(() => undefined);
    const body = await reply?.json().catch(() => undefined);
    if (reply?.ok && body?.[expected] !== undefined) return body;
    if (body?.code && typeof body.detail === "string") throw new SnowflakeError(body.code, body.detail);
    throw new SnowflakeError(signal.aborted ? "timeout" : reply ? "bad_reply" : "network", "");
  }

  async #fetch(url: string, init: RequestInit): Promise<Response> {
    if (this.isCut) throw new TypeError("cut off");
    this.requests++;
    return fetch(url, init);
  }
}

const PLAIN_WORDS: Partial<Record<ErrorCode, string>> = {
  network: "The service cannot be reached.",
  timeout: `The service did not answer in ${TIMEOUT_MS / 1000} seconds.`,
  bad_reply: "Something other than the service answered, such as a proxy. The service may be down.",
  unauthorized: "This needs a valid key. Enter one below.",
  lease_expired: "The ids set aside for this tab have run out, and it needs the service again.",
  rate_limited: "Too many requests from this address. Wait a few seconds, or use a key.",
};

export function hasCode(error: unknown, code: ErrorCode): boolean {
  return error instanceof SnowflakeError && error.code === code;
}

export function explain(error: unknown): string {
  const { code, message } = error as SnowflakeError;
  return PLAIN_WORDS[code] ?? `The service says: ${message}.`;
}
