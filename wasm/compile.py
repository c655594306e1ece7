"""Split the Python modules that the browser may need into zip files, called packs, and compile them.

build.mjs runs this script inside Pyodide (CPython compiled to WebAssembly) at build time. It reads
the standard library and the folders that build.mjs mounts under /mnt, imports Cartex to see which
modules it loads, and writes the packs to /mnt/out.

- `boot` holds everything that is needed to verify a cartridge.
- `core` holds the rest of `cartex.core`.
- `models` holds pydantic, YAML and the other libraries that the rest of the core needs.
- `stemmers` holds snowballstemmer, for search. It can't be imported without all of its languages.
- `rest` holds the remaining modules, in case this script missed an import inside a function.

The browser downloads a pack when one of its modules is first imported. Every pack except `rest`
holds bytecode, which starts about twice as fast as source. pyodide-build's `py-compile` command makes
it. That command must run on the browser's version of Python, and here in Pyodide it does.

This script's own imports are inside its functions. A module that was imported before
`assign_packs` ran would be counted as one that `boot` needs.
"""

import sys

WHEELS = "/mnt/wheels"
BUILD_TOOLS = "/mnt/tools"
# Each mounted folder, and the files in it that the browser may need.
SOURCE_PATTERNS = {
    WHEELS: ("**/*.py",),
    "/mnt/generator": ("cartex/__init__.py", "cartex/moved.py", "cartex/core/**/*.py"),
    "/mnt/wasm": ("bridge.py", "packs.py", "sitecustomize.py"),
}
# Of the standard library's text encodings, only those whose names start like this are kept.
KEPT_ENCODINGS = (
    "__init__",
    "aliases",
    "ascii",
    "cp437",
    "cp1252",
    "latin_1",
    "unicode_escape",
    "utf_",
)
UNUSED_PATHS = ("pydantic/v1/", "pydantic/mypy.py", "pydoc_data/", "_pyrepl/")


def imported_packages(names: list[str]) -> set[str]:
    """Import the named modules, and return the top-level name of every module now loaded."""
    for name in names:
        __import__(name)
    return {name.partition(".")[0] for name in sys.modules}


def assign_packs() -> dict[str, str]:
    """Return the pack for each of Cartex's modules, and each top-level module that they import."""
    sys.modules["sitecustomize"].finish()
    sys.path.extend(SOURCE_PATTERNS)
    boot = imported_packages(
        [
            "packs",
            "bridge",
            "cartex.core.artifacts.cartridge.artifact",
            "cartex.core.search.index",
            "difflib",
            "importlib.util",
        ]
    )
    boot_core = [name for name in sys.modules if name.startswith("cartex.core")]

    import pkgutil

    import cartex.core
    from cartex.core.artifacts.workflow.model import Workflow

    core = [module.name for module in pkgutil.walk_packages(cartex.core.__path__, "cartex.core.")]
    Workflow.model_json_schema()  # pydantic imports much of itself only when a model is built.
    packs = dict.fromkeys(imported_packages([*core, "urllib.parse"]), "models") | dict.fromkeys(
        boot, "boot"
    )
    packs |= dict.fromkeys(core, "core") | dict.fromkeys(boot_core, "boot")
    return packs | {"snowballstemmer": "stemmers"}


def all_sources() -> dict[str, bytes]:
    """Return the source of every module that goes into a pack, by its path in the pack."""
    import zipfile
    from pathlib import Path

    with zipfile.ZipFile(next(path for path in sys.path if path.endswith(".zip"))) as stdlib:
        sources = {name: stdlib.read(name) for name in stdlib.namelist() if name.endswith(".py")}
    for folder, patterns in SOURCE_PATTERNS.items():
        for pattern in patterns:
            for path in Path(folder).glob(pattern):
                sources[path.relative_to(folder).as_posix()] = path.read_bytes()
    # This file would import all 38 stemmers, 240 kB more to download. Cartex imports its own by name.
    sources["snowballstemmer/__init__.py"] = b""
    # This one looks up its package's metadata, which the packs don't carry.
    sources["semantic_version/__init__.py"] = b""
    return {name: source for name, source in sorted(sources.items()) if is_kept(name)}


def is_kept(path: str) -> bool:
    """Return whether a source file goes into a pack. Unused encodings and stemmers don't."""
    from cartex.core.search.stemming import SCRIPT_RANGES

    if path.endswith("_stemmer.py"):
        return path.rpartition("/")[2].removesuffix("_stemmer.py") in SCRIPT_RANGES
    if path.startswith(UNUSED_PATHS):
        return False
    if path.startswith("encodings/"):
        return path.removeprefix("encodings/").startswith(KEPT_ENCODINGS)
    return True


def compile_pack(path: str) -> None:
    """Replace the source files in a pack with bytecode, as `pyodide py-compile PATH` does."""
    from pyodide_build.cli.py_compile import main as py_compile

    py_compile([path, "--silent", "--compression-level=9"], standalone_mode=False)


def main() -> str:
    """Write the packs. Return, as JSON, the file that holds each module that is not in `boot`."""
    pack_of = assign_packs()

    import json
    import zipfile
    from pathlib import Path

    out, index = Path("/mnt/out"), {}
    packs = {
        pack: zipfile.ZipFile(out / f"{pack}.zip", "w")
        for pack in ("boot", "core", "models", "stemmers", "rest")
    }
    for name, source in all_sources().items():
        module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        if module not in pack_of:
            module = module.partition(".")[0]
        pack = pack_of.get(module, "rest")
        packs[pack].writestr(zipfile.ZipInfo(name), source, zipfile.ZIP_DEFLATED, 9)
        # Python finds a module by itself if it is in the same pack as its package.
        if pack != pack_of.get(module.rpartition(".")[0], "boot"):
            index[module] = f"{pack}.zip"
    sys.path.append(BUILD_TOOLS)
    for pack, archive in packs.items():
        archive.close()
        if pack != "rest":
            compile_pack(str(out / f"{pack}.zip"))
    # pydantic's compiled part can't be imported from a zip file, so it is a file of its own.
    (extension,) = Path(WHEELS).glob("pydantic_core/*.so")
    (out / "pydantic_core.wasm").write_bytes(extension.read_bytes())
    return json.dumps(index | {"pydantic_core._pydantic_core": "pydantic_core.wasm"})
