// Builds the browser's runtime: node build.mjs NODE_MODULES WHEELS OUT
// Pyodide compiles the bytecode itself, so no Python of its version is needed on the host.

import { copyFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const [modules, wheels, out] = process.argv.slice(2);
const here = fileURLToPath(new URL(".", import.meta.url));
const pyodide = join(modules, "pyodide");

const { loadPyodide } = await import(pathToFileURL(join(pyodide, "pyodide.mjs")));
const python = await loadPyodide({
  env: { PYTHONDONTWRITEBYTECODE: "1", PYTHONHASHSEED: "0" },
  // It starts as it will in the browser, so that the modules it has loaded are those needed there.
  fsInit: (FS, { sitePackages }) =>
    FS.writeFile(`${sitePackages}/sitecustomize.py`, readFileSync(join(here, "sitecustomize.py"))),
});
const mounts = { wasm: here, generator: join(here, "..", "generator"), wheels, out };
for (const [name, folder] of Object.entries(mounts)) python.mountNodeFS(`/mnt/${name}`, folder);
python.runPython(readFileSync(join(here, "compile.py"), "utf8"));
const packs = JSON.parse(python.runPython("main()"));

// Many static hosts don't know .mjs, and a browser runs no module under a wrong type.
const copies = {
  "pyodide.js": join(pyodide, "pyodide.mjs"),
  "pyodide.asm.js": join(pyodide, "pyodide.asm.mjs"),
  "pyodide.asm.wasm": join(pyodide, "pyodide.asm.wasm"),
  "noble-ed25519.js": join(modules, "@noble", "ed25519", "index.js"),
  "ed25519.js": join(here, "ed25519.js"),
  "worker.js": join(here, "worker.js"),
};
for (const [name, source] of Object.entries(copies)) copyFileSync(source, join(out, name));

const esbuild = await import(pathToFileURL(join(modules, "esbuild", "lib", "main.js")));
await esbuild.build({
  entryPoints: [join(here, "editor.js")],
  nodePaths: [modules],
  outfile: join(out, "editor.js"),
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
  ...readdirSync(wheels, { recursive: true })
    .filter((path) => /dist-info.*(LICEN[CS]E|COPYING)[^/\\]*$/.test(path))
    .sort()
    .map((path) => `${path.split(".dist-info")[0]}\n\n${readFileSync(join(wheels, path), "utf8")}`),
];
writeFileSync(join(out, "NOTICES.txt"), notices.join(`\n\n${"-".repeat(72)}\n\n`));
