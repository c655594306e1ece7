"""Runs inside Pyodide at build time: splits the Python that the browser may need into packs.

- `boot`: all that it takes to verify a cartridge.
- `models`: pydantic, YAML and the like, for everything else that the core does.
- `stemmers`: for searching, in the languages that the core uses.
- `rest`: what is left of the standard library, in case an import was made too lazily to be seen.

A pack is fetched when one of its modules is first imported. All but `rest` hold bytecode,
which starts about twice as fast as source.
"""

import sys

SOURCES = ("/mnt/wheels", "/mnt/generator", "/mnt/wasm")
CODECS = ("__init__", "aliases", "ascii", "cp437", "cp1252", "latin_1", "unicode_escape", "utf_")
LEFT_OUT = ("pydantic/v1/", "pydantic/mypy.py", "pydoc_data/", "_pyrepl/")


def imported_packages(names: list[str]) -> set[str]:
    for name in names:
        __import__(name)
    return {name.partition(".")[0] for name in sys.modules}


def trace() -> dict[str, str]:
    """Top-level module -> the pack that needs it first."""
    sys.modules["sitecustomize"].finish()
    sys.path.extend(SOURCES)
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

    import pkgutil

    import cartex.core
    from cartex.core.artifacts.workflow.model import Workflow

    core = [module.name for module in pkgutil.walk_packages(cartex.core.__path__, "cartex.core.")]
    Workflow.model_json_schema()  # pydantic imports much of itself only when a model is built.
    packs = dict.fromkeys(imported_packages(core), "models") | dict.fromkeys(boot, "boot")
    return packs | {"snowballstemmer": "stemmers"}


def all_sources() -> dict[str, bytes]:
    import zipfile
    from pathlib import Path

    from cartex.core.search.stemming import LANGUAGES

    with zipfile.ZipFile(next(path for path in sys.path if path.endswith(".zip"))) as stdlib:
        sources = {name: stdlib.read(name) for name in stdlib.namelist() if name.endswith(".py")}
    patterns = (
        ("**/*.py",),
        ("cartex/__init__.py", "cartex/moved.py", "cartex/core/**/*.py"),
        ("bridge.py", "packs.py", "sitecustomize.py"),
    )
    for folder, globs in zip(map(Path, SOURCES), patterns, strict=True):
        for path in (path for glob in globs for path in folder.glob(glob)):
            sources[path.relative_to(folder).as_posix()] = path.read_bytes()
    return {
        name: source
        for name, source in sorted(sources.items())
        if not name.startswith(LEFT_OUT)
        and (
            not name.endswith("_stemmer.py")
            or name.split("/")[-1].removesuffix("_stemmer.py") in LANGUAGES
        )
        and (
            not name.startswith("encodings/") or name.removeprefix("encodings/").startswith(CODECS)
        )
    }


def bytecode(name: str, source: bytes) -> bytes:
    """An unchecked, hash-based .pyc, which holds no date. Only our own code keeps its docstrings."""
    import marshal
    from importlib.util import MAGIC_NUMBER, source_hash

    keep_all = name.startswith(("cartex/", "pydantic", "pyodide/", "_pyodide/"))
    code = compile(source, name, "exec", dont_inherit=True, optimize=0 if keep_all else 2)
    return MAGIC_NUMBER + b"\1\0\0\0" + source_hash(source) + marshal.dumps(code)


def main() -> str:
    """Write the packs, and give back, as JSON, the file that holds each module not in `boot`."""
    pack_of = trace()

    import json
    import zipfile
    from pathlib import Path

    out, index = Path("/mnt/out"), {}
    packs = {
        pack: zipfile.ZipFile(out / f"{pack}.zip", "w")
        for pack in ("boot", "models", "stemmers", "rest")
    }
    for name, source in all_sources().items():
        module = name.partition("/")[0].removesuffix(".py")
        pack = pack_of.get(module, "rest")
        entry, data = (name, source) if pack == "rest" else (f"{name}c", bytecode(name, source))
        packs[pack].writestr(zipfile.ZipInfo(entry), data, zipfile.ZIP_DEFLATED, 9)
        if pack != "boot":
            index[module] = f"{pack}.zip"
    for archive in packs.values():
        archive.close()
    (extension,) = Path(SOURCES[0]).glob("pydantic_core/*.so")
    (out / "pydantic_core.wasm").write_bytes(extension.read_bytes())
    return json.dumps(index | {"pydantic_core._pydantic_core": "pydantic_core.wasm"})
