import { Deadline } from "../calls/deadline.ts";
import { createMerger } from "../calls/merger.ts";
import { ATTEMPTS, backoffMs, isTransient } from "../calls/retry.ts";
import { IN_WORKERS } from "../calls/runtime.ts";
import { MAX_COUNT } from "../core/limits.ts";
import { notationOf } from "../id/encoding.ts";
import { checkWhole, choose, invalid, SnowflakeError } from "../id/error.ts";
import type { Pair } from "../id/layout.ts";
import { exhausted, Holder, type LeaseSource } from "../mint/holder.ts";
import { IdBuffer } from "./id-buffer.ts";
import { readIds, readLayout, readLease, readPair } from "./replies.ts";
import { bindingTransport, httpTransport, timedOut } from "./transport.ts";
import type { Binding, CallOptions, Client, ClientOptions } from "./types.ts";

/** Concurrent calls share a request up to this many ids, which any caller may ask for. */
const MERGE_LIMIT = 1000;

/** The longest delay that timers take. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/**
 * A client of the service. Creating one does no I/O; keep one for each process or isolate.
 *
 * @example
 * const ids = createClient({ url: "https://ids.example.com" });
 * await ids.nextId();
 */
export function createClient(options: ClientOptions): Client {
  const { url, binding, node, datacenter, worker, timeoutMs = 10_000, width = 1 } = options ?? {};
  if (!url === !binding) throw invalid("give either url or binding");
  if (node !== undefined && (datacenter ?? worker) !== undefined) {
    throw invalid("give either node or datacenter and worker");
  }
  checkWhole("timeoutMs", timeoutMs, 1, MAX_TIMEOUT_MS);
  checkWhole("width", width, 1, 2 ** 30);
  const notation = notationOf(options.encoding);
  const backdates = choose("whenExpired", { throw: false, backdate: true }, options.whenExpired ?? "throw");
  const transport = binding ? bindingTransport(binding as Binding) : httpTransport(options);

  let pair: Partial<Pair> | undefined = node === undefined ? { datacenter, worker } : undefined;
  async function pairOf(deadline: Deadline): Promise<Partial<Pair>> {
    pair ??= readPair(await transport.node(node as string, deadline));
    return pair;
  }

  const merger = createMerger(
    MERGE_LIMIT,
    (count, deadline) =>
      retry(deadline, async () => {
        const fields = { ...(await pairOf(deadline)), encoding: notation.name };
        return readIds(await transport.ids(count, fields, deadline), count, notation);
      }),
    // The calls of one tick share a request.
    async () => {},
  );

  // A caller without a key learns its widest lease from the first refusal.
  const holder = new Holder({ least: width, most: Infinity });
  const source: LeaseSource = {
    waitUntil: options.waitUntil,
    async ask(width) {
      const deadline = new Deadline(timeoutMs);
      return readLease(await transport.lease({ width, ...(await pairOf(deadline)) }, deadline));
    },
  };
  const sourceOf = (call?: CallOptions): LeaseSource =>
    call?.waitUntil ? { ask: source.ask, waitUntil: call.waitUntil } : source;

  const buffer = new IdBuffer(notation);
  function mintNow(call: CallOptions | undefined, maxLeadMs?: number): string | undefined {
    return (
      buffer.take() ??
      buffer.refill(holder.take(buffer.orderFor(holder.lease?.width), sourceOf(call), maxLeadMs))
    );
  }

  let keepAlive: ReturnType<typeof setInterval> | undefined;
  let closed = false;
  function checkOpen(): void {
    if (closed) throw new SnowflakeError("not_ready", "the client is closed");
  }

  /** Runs one call within its deadline, until its signal aborts. */
  function run<T>(call: CallOptions | undefined, work: (deadline: Deadline) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const signal = call?.signal;
      checkOpen();
      signal?.throwIfAborted();
      const abort = (): void => reject(signal?.reason);
      const working = work(new Deadline(timeoutMs));
      signal?.addEventListener("abort", abort);
      working.then(resolve, reject).then(() => signal?.removeEventListener("abort", abort));
    });
  }

  function when<T>(call: CallOptions | undefined, look: () => T | false | undefined): Promise<T> {
    return run(call, (deadline) => {
      const lookWhileWanted = (): T | false | undefined => {
        checkOpen();
        call?.signal?.throwIfAborted();
        return look();
      };
      return holder.when(lookWhileWanted, sourceOf(call), deadline, ATTEMPTS);
    });
  }

  function nextIds(count: number, call?: CallOptions): Promise<string[]> {
    return run(call, async (deadline) => {
      checkWhole("count", count, 1, MAX_COUNT);
      const share = await merger(count, deadline, sourceOf(call).waitUntil);
      if (!share) throw timedOut();
      const [ids, offset] = share;
      return ids.slice(offset, offset + count);
    });
  }

  return {
    nextIds,
    nextId: async (call) => (await nextIds(1, call))[0] as string,

    async mint(call) {
      return (!closed && !call?.signal?.aborted && mintNow(call)) || when(call, () => mintNow(call));
    },

    mintSync(call) {
      checkOpen();
      // The lease's very last ids are too few for an order, so a second try asks for one.
      const id =
        mintNow(call, Infinity) ??
        mintNow(call, Infinity) ??
        (backdates && buffer.refill(holder.takeBackdated()));
      if (id) return id;
      const cause = holder.failure;
      if (!holder.lease) {
        throw new SnowflakeError("not_ready", "no lease yet: await ready() first", { cause });
      }
      if (backdates || holder.isLive) throw exhausted(cause);
      throw new SnowflakeError("lease_expired", "the lease has ended: await ready()", { cause });
    },

    async ready(call) {
      if (!closed && (options.keepAlive ?? !(binding || IN_WORKERS))) {
        keepAlive ??= setInterval(() => holder.renewIfDue(source), 1000);
        (keepAlive as { unref?(): void }).unref?.();
      }
      await when(call, () => holder.isLive);
    },

    layout: (call) =>
      run(call, async (deadline) => {
        const { epoch, bits } =
          holder.lease ?? (await retry(deadline, async () => readLayout(await transport.layout(deadline))));
        return { epoch, bits };
      }),

    close() {
      closed = true;
      clearInterval(keepAlive as never);
    },
  };
}

async function retry<T>(deadline: Deadline, attempt: () => Promise<T>): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      const waitMs = backoffMs(failures, (error as SnowflakeError).retryAfterMs);
      if (failures === ATTEMPTS || !isTransient(error as SnowflakeError) || waitMs >= deadline.leftMs) {
        throw error;
      }
      await deadline.sleep(waitMs);
    }
  }
}
