// The web worker that runs Cartex's Python core in the browser, under Pyodide (CPython compiled to
// WebAssembly). It downloads Pyodide and the Python modules from the folder that it is served from.
//
// site/assets/runtime.js sends it requests. The worker passes each request's files to wasm/bridge.py
// as bytes, and posts the answer back. It checks nothing itself, and uploads nothing.

/** @import { Bridge, BridgeAnswer, WorkerMessage, WorkerRequest } from "./types/bridge.js" */

import bundle from "./bundle.js";
import { loadPyodide } from "./pyodide.js";

const RUNTIME_URL = new URL(".", import.meta.url).href;
// A blocking download reports no progress, so this must be long enough for 5 MB on a slow line.
const PACK_TIMEOUT_MS = 120_000;

/** @param {WorkerMessage} message */
const tellPage = (message) => postMessage(message);

/**
 * Return the text of anything that was thrown. Pyodide's file system throws objects that are not
 * errors and have no message.
 * @param {unknown} thrown
 */
function messageOf(thrown) {
  if (thrown instanceof Error) return thrown.message;
  return typeof thrown === "string" ? thrown : JSON.stringify(thrown);
}

/**
 * Tell the page that a file is missing, and return the error to throw. The page then ends this
 * worker, and starts a new one for its next request.
 * @param {RequestInfo | URL} url
 */
function reportFailedDownload(url) {
  const failure = `${String(url).replace(RUNTIME_URL, "runtime/")} could not be downloaded`;
  tellPage({ failure });
  return new Error(failure);
}

/**
 * Replace `fetch` with a version that tells the page of progress and of failures. Pyodide downloads
 * its own files, and offers no other way to follow that.
 */
function reportDownloads() {
  const originalFetch = globalThis.fetch;
  let loadedBytes = 0;
  /** @type {TransformerTransformCallback<Uint8Array, Uint8Array>} */
  const countBytes = (chunk, stream) => {
    loadedBytes += chunk.length;
    tellPage({ progress: Math.min(1, loadedBytes / bundle.bootBytes) });
    stream.enqueue(chunk);
  };
  globalThis.fetch = async (url, options) => {
    const response = await originalFetch(url, options).catch(() => undefined);
    if (!response?.ok || !response.body) {
      throw reportFailedDownload(url); // Pyodide would only log the error, and then wait for ever.
    }
    const { readable: body, writable } = new TransformStream({ transform: countBytes });
    response.body.pipeTo(writable).catch(() => reportFailedDownload(url));
    // Browsers compile WebAssembly only under this media type, which some static hosts don't send.
    return new Response(body, { headers: { "Content-Type": "application/wasm" } });
  };
}

/**
 * Download a file, blocking until it has arrived, because a Python import can't wait for a promise.
 * Only this worker is blocked, not the page.
 * @param {string} url
 */
function downloadBlocking(url) {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.responseType = "arraybuffer";
  request.timeout = PACK_TIMEOUT_MS;
  try {
    request.send();
  } catch {
    throw reportFailedDownload(url);
  }
  if (request.status !== 200) throw reportFailedDownload(url);
  return new Uint8Array(request.response);
}

/**
 * Start Python, and return the object whose `call` method runs the core's operations.
 * @returns {Promise<Bridge>}
 */
async function startPython() {
  reportDownloads();
  // These load while the WebAssembly does. As static imports, they would delay its download.
  const scripts = Promise.all([import("./pyodide.asm.js"), import("./ed25519.js")]);
  const python = await loadPyodide({
    createPyodideModule: async (settings) => {
      const [loader] = await scripts;
      return loader.default(settings);
    },
    indexURL: RUNTIME_URL,
    packageBaseUrl: RUNTIME_URL,
    stdLibURL: `${RUNTIME_URL}boot.zip`,
    // Pyodide's package installer is not used, so an empty list saves downloading the real one.
    lockFileContents: JSON.stringify({ info: { abi_version: "2026_0" }, packages: {} }),
  });
  const [, { equationHolds }] = await scripts;
  /**
   * Put a pack (a zip file of Python modules) in Pyodide's in-memory file system, and return its path.
   * @param {string} pack
   */
  const downloadPack = (pack) => {
    const path = `/lib/${pack}`;
    if (!python.FS.analyzePath(path).exists) {
      python.FS.writeFile(path, downloadBlocking(RUNTIME_URL + pack));
    }
    return path;
  };
  python.pyimport("packs").install(python.toPy(bundle.packs), downloadPack);
  const bridge = python.pyimport("bridge").Bridge(equationHolds);
  python.pyimport("sitecustomize").finish();
  return bridge;
}

const readyBridge = startPython();
readyBridge.then(
  () => tellPage({ ready: true }),
  (thrown) => tellPage({ failure: messageOf(thrown) }),
);

/**
 * Run one request of the page's, and post its result or its error.
 * @param {WorkerRequest} request
 */
async function answerRequest({ id, operation, files, options }) {
  try {
    const bridge = await readyBridge;
    /** @type {(file: [string, Blob]) => Promise<[string, Uint8Array]>} */
    const readFile = async ([name, blob]) => [name, new Uint8Array(await blob.arrayBuffer())];
    const contents = await Promise.all(Object.entries(files).map(readFile));
    /** @type {BridgeAnswer} */
    const answer = JSON.parse(bridge.call(operation, contents, JSON.stringify(options)));
    tellPage({ id, ...answer });
  } catch (thrown) {
    // A Python exception's message is a whole traceback, whose last line names the cause.
    const text = messageOf(thrown).trim();
    tellPage({ id, error: text.slice(text.lastIndexOf("\n") + 1) });
  }
}

addEventListener("message", (event) => answerRequest(event.data));
