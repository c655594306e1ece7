"""An import hook that downloads Python modules when the browser first imports them.

A pack is a zip file of modules, made by compile.py. This module runs in the browser, under Pyodide.
It changes `sys.meta_path` and `sys.path`, and downloads from the site through a function that
worker.js gives it.
"""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder


class PackFinder:
    """Finds modules in packs. It is last in `sys.meta_path`, so it is asked only for missing ones."""

    def __init__(self, index: dict[str, str], download: Callable[[str], str]) -> None:
        self._index = index
        self._download = download

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        """Download the file that holds the module and return its spec, or None if none holds it."""
        if name not in self._index:
            return None
        file = self._download(self._index[name])
        if file.endswith(".wasm"):
            return ModuleSpec(name, ExtensionFileLoader(name, file), origin=file)
        if package := name.rpartition(".")[0]:
            return PathFinder.find_spec(name, [f"{file}/{package.replace('.', '/')}"])
        if file not in sys.path:
            sys.path.append(file)
        return PathFinder.find_spec(name, [file])


def install(index: dict[str, str], download: Callable[[str], str]) -> None:
    """Add the import hook.

    `index` maps a module's name to the file that holds it. `download` fetches such a file, unless it
    already has, and returns its path in Pyodide's in-memory file system.
    """
    sys.meta_path.append(PackFinder(index, download))
