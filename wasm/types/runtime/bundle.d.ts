// The type of runtime/bundle.js, which wasm/build.mjs writes.

declare const bundle: {
  /** The size of the files that the runtime downloads as it starts, for the progress bar. */
  bootBytes: number;
  /** For each Python module that is not loaded at the start, the file that holds it. */
  packs: Record<string, string>;
};
export default bundle;
