// wasm/build.mjs copies this npm package to runtime/pyodide.js, so that file has its types.

export * from "pyodide";
