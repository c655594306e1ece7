// Runs cartex.core under Pyodide. It moves bytes in and JSON out, and judges nothing itself.

import bundle from "./bundle.js";
import { loadPyodide } from "./pyodide.js";

const here = new URL(".", import.meta.url).href;

/** Pyodide fetches its own files, so this is the only place to count their bytes. */
function reportDownloads() {
  const plainFetch = globalThis.fetch;
  let loaded = 0;
  const count = (chunk, stream) => {
    loaded += chunk.length;
    postMessage({ progress: Math.min(1, loaded / bundle.bootBytes) });
    stream.enqueue(chunk);
  };
  globalThis.fetch = async (url, options) => {
    const response = await plainFetch(url, options).catch(() => undefined);
    if (!response?.ok) {
      const failure = `${String(url).replace(here, "runtime/")} could not be downloaded`;
      postMessage({ failure }); // Pyodide would only log it, and wait for ever.
      throw new Error(failure);
    }
    const headers = { "Content-Type": "application/wasm" }; // Whatever the host calls it.
    return new Response(response.body.pipeThrough(new TransformStream({ transform: count })), {
      headers,
    });
  };
}

/** An import can't wait for a promise, so this blocks. In a worker, that holds up nobody. */
function readNow(url) {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.responseType = "arraybuffer";
  request.send();
  if (request.status !== 200) throw new Error(`${url} answered ${request.status}`);
  return new Uint8Array(request.response);
}

async function start() {
  reportDownloads();
  // Imported here, these load beside the wasm. At the top, they would hold up its download.
  const scripts = Promise.all([import("./pyodide.asm.js"), import("./ed25519.js")]);
  const python = await loadPyodide({
    createPyodideModule: async (settings) => (await scripts)[0].default(settings),
    indexURL: here,
    packageBaseUrl: here,
    stdLibURL: `${here}boot.zip`,
    lockFileContents: { info: { abi_version: "2026_0" }, packages: {} },
  });
  const [, { equationHolds }] = await scripts;
  const download = (pack) => {
    const path = `/lib/${pack}`;
    if (!python.FS.analyzePath(path).exists) python.FS.writeFile(path, readNow(here + pack));
    return path;
  };
  python.pyimport("packs").install(python.toPy(bundle.packs), download);
  const bridge = python.pyimport("bridge").Bridge(equationHolds);
  python.pyimport("sitecustomize").finish();
  return bridge;
}

const started = start();
started.then(
  () => postMessage({ ready: true }),
  (error) => postMessage({ failure: error.message }),
);

addEventListener("message", async ({ data: { id, operation, files, options } }) => {
  try {
    const bridge = await started;
    const read = async ([name, blob]) => [name, new Uint8Array(await blob.arrayBuffer())];
    const named = await Promise.all(Object.entries(files).map(read));
    postMessage({ id, ...JSON.parse(bridge.call(operation, named, JSON.stringify(options))) });
  } catch (error) {
    postMessage({ id, error: String(error.message).trim().split("\n").at(-1) });
  }
});
