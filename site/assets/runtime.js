// The page's side of the worker that runs cartex.core.

const WORKER = new URL("../runtime/worker.js", import.meta.url);
const PATIENCE_MS = 60_000; // A runtime that may not compile wasm hangs, and reports nothing.

/** Fires "progress", whose detail runs from 0 to 1, while the runtime downloads. */
export const runtimeEvents = new EventTarget();

const pending = new Map();
let lastId = 0;
let starting;

function launch() {
  return new Promise((resolve, reject) => {
    const fail = (reason) => {
      worker?.terminate();
      clearTimeout(timer);
      starting = undefined;
      const error = new Error(`The verifier could not start in this browser: ${reason}.`);
      for (const call of pending.values()) call.reject(error);
      pending.clear();
      reject(error);
    };
    const wait = () => setTimeout(() => fail("it stopped responding"), PATIENCE_MS);
    let timer = wait();
    // A worker made from a URL escapes the page's content security policy; one from a blob doesn't.
    const source = new Blob([`import ${JSON.stringify(WORKER.href)};`], {
      type: "text/javascript",
    });
    const worker = new Worker(URL.createObjectURL(source), { type: "module" });
    worker.onerror = (event) => fail(event.message || "its files could not be loaded");
    worker.onmessage = ({ data }) => {
      if ("id" in data) {
        const call = pending.get(data.id);
        pending.delete(data.id);
        if ("error" in data) call?.reject(new Error(data.error));
        else call?.resolve(data.result);
      } else if ("failure" in data) {
        fail(data.failure);
      } else if (data.ready) {
        clearTimeout(timer);
        resolve(worker);
      } else {
        clearTimeout(timer);
        timer = wait();
        runtimeEvents.dispatchEvent(new CustomEvent("progress", { detail: data.progress }));
      }
    };
  });
}

/** Start the runtime, unless it is running. After a failure, the next call tries again. */
export async function start() {
  if (typeof WebAssembly === "undefined" || typeof Worker === "undefined") {
    throw new Error("The verifier could not start in this browser: it needs WebAssembly.");
  }
  starting ??= launch();
  return starting;
}

/** Run one of the bridge's operations. `files` maps names to Blobs, which only the worker reads. */
export async function call(operation, files = {}, options = {}) {
  const worker = await start();
  const id = ++lastId;
  return new Promise((resolve, reject) => {
    pending.set(id, { resolve, reject });
    worker.postMessage({ id, operation, files, options });
  });
}
