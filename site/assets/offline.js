// The service worker. The build puts BUILD, its version and its files, in front of this text.

const { version, files } = self.BUILD;
const family = `cartex ${self.registration.scope} `;
const kept = new Set(files.map((path) => new URL(path, self.registration.scope).href));

async function fill() {
  const cache = await caches.open(family + version);
  await cache.addAll([...kept].map((url) => new Request(url, { cache: "no-cache" })));
  await self.skipWaiting();
}

async function dropOlderBuilds() {
  const older = (await caches.keys()).filter(
    (name) => name.startsWith(family) && name !== family + version,
  );
  await Promise.all(older.map((name) => caches.delete(name)));
  await self.clients.claim();
}

self.addEventListener("install", (event) => event.waitUntil(fill()));
self.addEventListener("activate", (event) => event.waitUntil(dropOlderBuilds()));

// The network comes first, so that a visitor who is online never runs an old verifier.
self.addEventListener("fetch", (event) => {
  const url = event.request.url.replace(/[?#].*/, "").replace(/\/$/, "/index.html");
  if (!kept.has(url)) return;
  const stored = async () =>
    (await caches.match(url, { cacheName: family + version })) ?? Response.error();
  event.respondWith(fetch(event.request).catch(stored));
});
