import { MAX_COUNT } from "../core/limits.ts";
import { Deadline } from "../holder/deadline.ts";
import { exhausted, Holder, type Lender } from "../holder/holder.ts";
import { createMerger } from "../holder/merger.ts";
import { ATTEMPTS, backoffMs, mayPass } from "../holder/retry.ts";
import { IN_WORKERS } from "../holder/runtime.ts";
import { notationOf } from "../id/encoding.ts";
import { checkWhole, choose, invalid, SnowflakeError } from "../id/error.ts";
import type { Pair } from "../id/layout.ts";
import { checkIds, checkLayout, checkLease, checkPair } from "./replies.ts";
import { Stock } from "./stock.ts";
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
    pair ??= checkPair(await transport.node(node as string, deadline));
    return pair;
  }

  const merger = createMerger(
    MERGE_LIMIT,
    (count, deadline) =>
      retry(deadline, async () => {
        const fields = { ...(await pairOf(deadline)), encoding: notation.name };
        return checkIds(await transport.ids(count, fields, deadline), count, notation);
      }),
    // The calls of one tick share a request.
    async () => {},
  );

  // A caller without a key learns its widest lease from the first refusal.
  const holder = new Holder({ least: width, most: Infinity });
  const lender: Lender = {
    waitUntil: options.waitUntil,
    async ask(width) {
      const deadline = new Deadline(timeoutMs);
      return checkLease(await transport.lease({ width, ...(await pairOf(deadline)) }, deadline));
    },
  };
  const lenderOf = (call?: CallOptions): Lender =>
    call?.waitUntil ? { ask: lender.ask, waitUntil: call.waitUntil } : lender;

  const stock = new Stock(notation);
  function mintNow(call: CallOptions | undefined, maxLeadMs?: number): string | undefined {
    return (
      stock.take() ??
      stock.refill(holder.take(stock.orderFor(holder.lease?.width), lenderOf(call), maxLeadMs))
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
      return holder.when(lookWhileWanted, lenderOf(call), deadline, ATTEMPTS);
    });
  }

  function nextIds(count: number, call?: CallOptions): Promise<string[]> {
    return run(call, async (deadline) => {
      checkWhole("count", count, 1, MAX_COUNT);
      const share = await merger(count, deadline, lenderOf(call).waitUntil);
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
        (backdates && stock.refill(holder.takeBackdated()));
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
        keepAlive ??= setInterval(() => holder.renewIfDue(lender), 1000);
        (keepAlive as { unref?(): void }).unref?.();
      }
      await when(call, () => holder.isLive);
    },

    layout: (call) =>
      run(call, async (deadline) => {
        const { epoch, bits } =
          holder.lease ?? (await retry(deadline, async () => checkLayout(await transport.layout(deadline))));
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
      if (failures === ATTEMPTS || !mayPass(error as SnowflakeError) || waitMs >= deadline.leftMs) {
        throw error;
      }
      await deadline.sleep(waitMs);
    }
  }
}
