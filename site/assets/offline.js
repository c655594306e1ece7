// The service worker, which lets the workbench and the Studio work offline. It downloads their files
// from this site into the browser's cache storage, and deletes the copies of this site's older builds.
//
// `cartex build` publishes this text as sw.js, after a line that sets `self.BUILD`.

/** @typedef {ServiceWorkerGlobalScope & { BUILD: { version: string, files: string[] } }} Scope */
const worker = /** @type {Scope} */ (/** @type {unknown} */ (self));

const { version, files } = worker.BUILD;
// Several Exchanges can share an origin, and so its cache storage. The prefix tells them apart.
const cachePrefix = `cartex ${worker.registration.scope} `;
const cacheName = cachePrefix + version;
const cachedUrls = new Set(files.map((path) => new URL(path, worker.registration.scope).href));

async function cacheThisBuild() {
  const cache = await caches.open(cacheName);
  await cache.addAll([...cachedUrls].map((url) => new Request(url, { cache: "no-cache" })));
  await worker.skipWaiting();
}

async function deleteOlderBuilds() {
  const names = await caches.keys();
  const older = names.filter((name) => name.startsWith(cachePrefix) && name !== cacheName);
  await Promise.all(older.map((name) => caches.delete(name)));
  await worker.clients.claim();
}

/**
 * Return the stored copy of a file. Some hosts redirect `x/index.html` to `x/`, and a browser won't
 * show a page from a response that was redirected, so the copy is put in a new response.
 * @param {string} url
 */
async function fromCache(url) {
  const stored = await caches.match(url, { cacheName, ignoreVary: true });
  return stored ? new Response(stored.body, stored) : Response.error();
}

worker.addEventListener("install", (event) => event.waitUntil(cacheThisBuild()));
worker.addEventListener("activate", (event) => event.waitUntil(deleteOlderBuilds()));

// The cache is used only if the network fails, so a visitor who is online never runs an old verifier.
worker.addEventListener("fetch", (event) => {
  const url = event.request.url.replace(/[?#].*/, "").replace(/\/$/, "/index.html");
  if (!cachedUrls.has(url)) return;
  event.respondWith(fetch(event.request).catch(() => fromCache(url)));
});
