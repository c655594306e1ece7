// The Exchange that this page belongs to.

export const ROOT = new URL("..", import.meta.url);

export async function fetchFile(path, options) {
  const response = await fetch(new URL(path, ROOT), options);
  if (!response.ok) throw new Error(`${path} could not be downloaded (status ${response.status}).`);
  return new File([await response.blob()], decodeURIComponent(path.split("/").at(-1)));
}

/** The artifact that the address names under `key`. Only this Exchange's own will do. */
export function requestedArtifact(key) {
  const path = new URLSearchParams(location.search).get(key);
  const isOurs = path && new URL(path, ROOT).href.startsWith(`${ROOT.href}data/artifacts/`);
  return isOurs ? path : undefined;
}

/** Keep the workbench and the Studio for use offline. Browsers allow it on HTTPS and loopback. */
export async function keepOffline() {
  await navigator.serviceWorker?.register(new URL("sw.js", ROOT)).catch(() => undefined);
}
