"""Fetch a pack of modules at the moment that one of them is first imported."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder


class PackFinder:
    """Stands last in `sys.meta_path`, so it is asked only for what nobody else has."""

    def __init__(self, index: dict[str, str], download: Callable[[str], str]) -> None:
        self._index = index
        self._download = download  # A pack's name -> its path in Pyodide's file system.

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if name not in self._index:
            return None
        file = self._download(self._index[name])
        if file.endswith(".wasm"):
            return ModuleSpec(name, ExtensionFileLoader(name, file), origin=file)
        if file not in sys.path:
            sys.path.append(file)
        return PathFinder.find_spec(name, [file])


def install(index: dict[str, str], download: Callable[[str], str]) -> None:
    sys.meta_path.append(PackFinder(index, download))
