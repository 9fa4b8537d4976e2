import { once } from "node:events";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";

/** The result of `name(argument)`, an export of the module at `url`, run in a thread of its own. */
export async function inThread(url, name, argument) {
  const thread = new Worker(new URL(import.meta.url), { workerData: { url: String(url), name, argument } });
  const [result] = await once(thread, "message");
  return result;
}

if (!isMainThread) {
  const { url, name, argument } = workerData;
  import(url).then(async (module) => parentPort.postMessage(await module[name](argument)));
}
