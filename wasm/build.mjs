// Builds the files that run Cartex's Python core in a browser. tools/build_assets.py runs it as:
//
//     node build.mjs NODE_MODULES WHEELS TOOLS OUT
//
// It reads the installed npm packages, the unpacked Python wheels and this repository's source. Into
// the folder OUT it writes Pyodide (CPython compiled to WebAssembly), the Python modules as zip
// files, the worker, the Studio's editor and the licence notices. It uses no network.
//
// TOOLS holds pyodide-build, which makes the bytecode. Pyodide itself runs it, through compile.py, so
// this machine needs no Python of the browser's version.

import {
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const [modules, wheels, tools, out] = process.argv.slice(2);
if (!modules || !wheels || !tools || !out) {
  throw new Error("Usage: node build.mjs NODE_MODULES WHEELS TOOLS OUT");
}
const here = fileURLToPath(new URL(".", import.meta.url));
const pyodide = join(modules, "pyodide");

/** @type {typeof import("pyodide")} */
const { loadPyodide } = await import(pathToFileURL(join(pyodide, "pyodide.mjs")).href);
const python = await loadPyodide({
  // A fixed date keeps the time out of the bytecode and the zip files. Theirs begin in 1980.
  env: { PYTHONDONTWRITEBYTECODE: "1", PYTHONHASHSEED: "0", SOURCE_DATE_EPOCH: "315619200" },
  // Python starts as it will in the browser, so the modules that it loads are those needed there.
  fsInit: async (FS, { sitePackages }) =>
    FS.writeFile(`${sitePackages}/sitecustomize.py`, readFileSync(join(here, "sitecustomize.py"))),
});
const mounts = { wasm: here, generator: join(here, "..", "generator"), wheels, tools, out };
for (const [name, folder] of Object.entries(mounts)) python.mountNodeFS(`/mnt/${name}`, folder);
python.runPython(readFileSync(join(here, "compile.py"), "utf8"));
/** @type {Record<string, string>} */
const packs = JSON.parse(python.runPython("main()"));

// The copies end in .js, because many static hosts serve .mjs with a media type that browsers refuse.
const copies = {
  "pyodide.js": join(pyodide, "pyodide.mjs"),
  "pyodide.asm.js": join(pyodide, "pyodide.asm.mjs"),
  "pyodide.asm.wasm": join(pyodide, "pyodide.asm.wasm"),
  "noble-ed25519.js": join(modules, "@noble", "ed25519", "index.js"),
  "ed25519.js": join(here, "ed25519.js"),
  "worker.js": join(here, "worker.js"),
  "types/bridge.d.ts": join(here, "types", "bridge.d.ts"),
};
mkdirSync(join(out, "types"));
for (const [name, source] of Object.entries(copies)) copyFileSync(source, join(out, name));

/** @type {typeof import("esbuild")} */
const esbuild = await import(pathToFileURL(join(modules, "esbuild", "lib", "main.js")).href);
await esbuild.build({
  entryPoints: [join(here, "editor.js"), join(here, "highlight.js")],
  nodePaths: [modules],
  outdir: out,
  bundle: true,
  format: "esm",
  minify: true,
});

const bootBytes = ["pyodide.asm.wasm", "boot.zip"].reduce(
  (total, name) => total + statSync(join(out, name)).size,
  0,
);
writeFileSync(join(out, "bundle.js"), `export default ${JSON.stringify({ bootBytes, packs })};\n`);

const notices = [
  `Pyodide ${python.version}: Mozilla Public License 2.0. Source: https://github.com/pyodide/pyodide`,
  "CPython, within Pyodide: Python Software Foundation License. https://docs.python.org/3/license.html",
  `@noble/ed25519\n\n${readFileSync(join(modules, "@noble", "ed25519", "LICENSE"), "utf8")}`,
  `CodeMirror and Lezer\n\n${readFileSync(join(modules, "codemirror", "LICENSE"), "utf8")}`,
  `highlight.js\n\n${readFileSync(join(modules, "highlight.js", "LICENSE"), "utf8")}`,
  `lowlight\n\n${readFileSync(join(modules, "lowlight", "license"), "utf8")}`,
  ...readdirSync(wheels, { recursive: true, encoding: "utf8" })
    .filter((path) => /dist-info.*(LICEN[CS]E|COPYING)[^/\\]*$/.test(path))
    .sort()
    .map((path) => `${path.split(".dist-info")[0]}\n\n${readFileSync(join(wheels, path), "utf8")}`),
];
writeFileSync(join(out, "NOTICES.txt"), notices.join(`\n\n${"-".repeat(72)}\n\n`));
