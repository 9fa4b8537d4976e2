import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** Serves `{ status, headers, body }` from `answer(request)` on loopback until the test ends, and gives the address. */
export async function serve(answer) {
  const server = createServer(async (request, response) => {
    const { status = 200, headers, body } = await answer(request);
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** A proxy before `site`. `handle(request, forward)` gets a request such as `GET /id`, and a way to pass it on. */
export function proxy(site, handle) {
  return serve(({ method, url, headers: { authorization } }) =>
    handle(`${method} ${url}`, async () => {
      const { status, body, headers } = await site.send(`${method} ${url}`, {
        headers: authorization && { authorization },
      });
      return { status, body, headers: { "Retry-After": headers.get("Retry-After") ?? "" } };
    }),
  );
}
