import { CF, MODEL } from "./assumptions.js";

const URL = "https://ids.example.com";
const LEG_MS = MODEL.callerTripMs / 2;

async function idAt(isolate, path) {
  const { id, detail } = await (await isolate.fetch(URL + path)).json();
  if (!id) throw new Error(detail);
  return id;
}

/** The caller's request goes to a Worker of yours, which gets the id. */
const inWorker = (deployment, work) => () => deployment.request(LEG_MS, work);

function middleware(deployment, options) {
  const { Hono, createClient, snowflakeRequestId } = deployment.product.inWorkers;
  const app = new Hono()
    .use(snowflakeRequestId({ client: createClient(options) }))
    .get("/", (c) => c.body(c.get("requestId")));
  return inWorker(deployment, async (ctx) => {
    const { body } = await app.fetch(
      { url: `${URL}/`, method: "GET", cf: CF, headers: new Headers() },
      {},
      ctx,
    );
    if (body.includes("-")) throw new Error("a UUID stood in");
    return body;
  });
}

function clientCall(deployment, { binding }, method) {
  const client = deployment.product.inWorkers.createClient({ binding });
  return inWorker(deployment, ({ waitUntil }) => client[method]({ near: CF, waitUntil }));
}

const plain = (deployment, { env }) => inWorker(deployment, () => env.PLAIN.getByName("plain").next());

/** Each way to get an id. Given a new isolate of the service, it makes the function that one request runs. */
export const WAYS = {
  "plain, HTTP": (deployment, isolate) => () => {
    deployment.usage.requests++;
    return plain(deployment, isolate)();
  },
  "plain, binding": plain,
  "fetched, HTTP": (_, isolate) => () => idAt(isolate, "/id"),
  "fetched, binding": (deployment, { binding }) => inWorker(deployment, () => binding.nextId({}, CF)),
  "fetched, client on a binding": (deployment, isolate) => clientCall(deployment, isolate, "nextId"),
  "edge, HTTP": (_, isolate) => () => idAt(isolate, "/id?source=edge"),
  "edge, binding": (deployment, { binding }) =>
    inWorker(deployment, () => binding.nextId({ source: "edge" }, CF)),
  "minted, HTTP": (deployment, { fetch }) => {
    const client = deployment.product.onDevice.createClient({ url: URL, fetch });
    return () => client.mint();
  },
  "minted, binding": (deployment, isolate) => clientCall(deployment, isolate, "mint"),
  "middleware, HTTP": (deployment, { fetch }) => middleware(deployment, { url: URL, fetch }),
  "middleware, binding": (deployment, { binding }) => middleware(deployment, { binding }),
};
