// wasm/build.mjs copies this npm package to runtime/noble-ed25519.js, so that file has its types.

export * from "@noble/ed25519";
