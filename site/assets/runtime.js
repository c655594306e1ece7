// Lets a page call `cartex.core`, the Python package that verifies and searches artifacts.
//
// Python runs in a web worker (wasm/worker.js), which this module starts and sends messages to.
// The worker downloads the Python runtime from this site. No file that it is given is uploaded.

/** @import { Operations, Result, WorkerMessage } from "../../wasm/types/bridge.js" */

const WORKER_URL = new URL("../runtime/worker.js", import.meta.url);
// Where the browser forbids compiling WebAssembly, the runtime hangs and reports no error.
const START_TIMEOUT_MS = 60_000;

/**
 * Each of these is called with a number from 0 to 1 while the runtime downloads.
 * @type {Set<(fraction: number) => void>}
 */
export const progressListeners = new Set();

/**
 * The calls that the worker has not answered yet, by their id.
 * @type {Map<number, { resolve(result: Result<keyof Operations>): void, reject(error: Error): void }>}
 */
const pendingCalls = new Map();
let lastCallId = 0;
/** @type {Promise<Worker> | undefined} */
let readyWorker;

/** @param {string} reason */
function startError(reason) {
  const advice = navigator.onLine ? "" : " You are offline, and this browser has no copy of it.";
  return new Error(`The verifier could not start in this browser: ${reason}.${advice}`);
}

/**
 * Create the worker, and return a promise that resolves once Python is running in it.
 * @returns {Promise<Worker>}
 */
function launchWorker() {
  // A worker made from a blob inherits the page's content security policy. One from a URL doesn't.
  // The import is dynamic because in Firefox a static one would bypass the site's offline copy.
  const script = `import(${JSON.stringify(WORKER_URL.href)})
    .catch(() => postMessage({ failure: "its files could not be loaded" }));`;
  const source = new Blob([script], { type: "text/javascript" });
  const worker = new Worker(URL.createObjectURL(source), { type: "module" });
  return new Promise((resolve, reject) => {
    /** @param {string} reason */
    const fail = (reason) => {
      worker.terminate();
      clearTimeout(timer);
      readyWorker = undefined;
      const error = startError(reason);
      for (const pending of pendingCalls.values()) pending.reject(error);
      pendingCalls.clear();
      reject(error);
    };
    const startTimer = () => setTimeout(() => fail("it stopped responding"), START_TIMEOUT_MS);
    let timer = startTimer();
    worker.onerror = (event) => fail(event.message || "its files could not be loaded");
    /** @param {MessageEvent<WorkerMessage>} event */
    worker.onmessage = ({ data }) => {
      if ("id" in data) {
        const pending = pendingCalls.get(data.id);
        pendingCalls.delete(data.id);
        if ("error" in data) pending?.reject(new Error(data.error));
        else pending?.resolve(data.result);
      } else if ("failure" in data) {
        fail(data.failure);
      } else if ("ready" in data) {
        clearTimeout(timer);
        resolve(worker);
      } else {
        clearTimeout(timer);
        timer = startTimer();
        for (const listener of progressListeners) listener(data.progress);
      }
    };
  });
}

/** Start the runtime, unless it is running. After a failure, the next call tries again. */
export async function start() {
  if (typeof WebAssembly === "undefined" || typeof Worker === "undefined") {
    throw startError("it needs WebAssembly");
  }
  readyWorker ??= launchWorker();
  return readyWorker;
}

/**
 * Run the method `do_<operation>` of wasm/bridge.py, and return its result or throw its error.
 * @template {keyof Operations} Name
 * @param {Name} operation
 * @param {Operations[Name]["files"]} files Only the worker reads them, so a large one can't block the page.
 * @param {Operations[Name]["options"]} [options]
 * @returns {Promise<Result<Name>>}
 */
export async function call(operation, files, options) {
  const worker = await start();
  const id = ++lastCallId;
  return new Promise((resolve, reject) => {
    pendingCalls.set(id, { resolve, reject });
    worker.postMessage({ id, operation, files, options: options ?? {} });
  });
}
