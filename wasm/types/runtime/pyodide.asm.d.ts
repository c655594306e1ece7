// The type of runtime/pyodide.asm.js, the loader of Pyodide's WebAssembly, which wasm/build.mjs copies.

import type { PyodideConfig } from "pyodide";

declare const createPyodideModule: NonNullable<PyodideConfig["createPyodideModule"]>;
export default createPyodideModule;
