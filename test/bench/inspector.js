import { fetch } from "miniflare";

/** Opens the DevTools protocol on a Worker started with `inspectorPort`, and gives a function that calls it. */
export async function inspect(miniflare, name) {
  const { host } = await miniflare.getInspectorURL();
  const { webSocket } = await fetch(`http://${host}/core:user:${name}`, {
    headers: { Upgrade: "websocket" },
  });
  const pending = new Map();
  webSocket.addEventListener("message", ({ data }) => {
    const { id, result } = JSON.parse(data);
    pending.get(id)?.(result);
  });
  webSocket.accept();
  return (method, params) =>
    new Promise((resolve) => {
      const id = pending.size + 1;
      pending.set(id, resolve);
      webSocket.send(JSON.stringify({ id, method, params }));
    });
}
