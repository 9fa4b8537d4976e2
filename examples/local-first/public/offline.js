// A service worker that lets the page load with no network: it answers from its cache, and then refreshes that.
const FILES = ["/", "/app.js"];

const refresh = async () => (await caches.open("app")).addAll(FILES);

self.addEventListener("install", (event) => event.waitUntil(refresh()));

self.addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (!FILES.includes(pathname)) return;
  event.respondWith(caches.match(pathname).then((cached) => cached ?? fetch(event.request)));
  if (pathname === "/") event.waitUntil(refresh().catch(() => {}));
});
