// Downloads files from the Exchange (the static site) that this page belongs to, and registers the
// site's service worker.

/** The address of the site's top folder. */
export const ROOT = new URL("..", import.meta.url);

const STALL_TIMEOUT_MS = 30_000;

/**
 * Download a file. Throw, with the reason, if the server doesn't send it or stops sending.
 * @param {string} path A path under `ROOT`, or a whole address.
 * @param {RequestInit} [options]
 */
export async function fetchFile(path, options) {
  const stalled = new AbortController();
  let timer = 0;
  const restartTimer = () => {
    clearTimeout(timer);
    timer = setTimeout(() => stalled.abort(), STALL_TIMEOUT_MS);
  };
  const watchProgress = new TransformStream({
    transform(chunk, stream) {
      restartTimer();
      stream.enqueue(chunk);
    },
  });
  let reason;
  try {
    restartTimer();
    const response = await fetch(new URL(path, ROOT), { signal: stalled.signal, ...options });
    if (response.ok) {
      const content = await new Response(response.body?.pipeThrough(watchProgress)).blob();
      return new File([content], decodeURIComponent(path.slice(path.lastIndexOf("/") + 1)));
    }
    reason = `status ${response.status}`;
  } catch {
    reason = navigator.onLine ? "the server did not answer" : "you are offline";
  } finally {
    clearTimeout(timer);
  }
  throw new Error(`${path} could not be downloaded (${reason}).`);
}

/**
 * Return the path in the query parameter `parameter`, if it is that of one of this site's artifacts.
 * Anyone can write a link to this page, so any other value is ignored.
 * @param {string} parameter
 */
export function requestedArtifact(parameter) {
  const path = new URLSearchParams(location.search).get(parameter);
  if (!path || !URL.canParse(path, ROOT)) return undefined;
  return new URL(path, ROOT).href.startsWith(`${ROOT.href}data/artifacts/`) ? path : undefined;
}

/**
 * Register the service worker, which stores the workbench and the Studio for use offline.
 * Browsers allow that only on HTTPS and on localhost. Elsewhere this does nothing.
 */
export async function enableOfflineUse() {
  await navigator.serviceWorker?.register(new URL("sw.js", ROOT)).catch(() => undefined);
}
