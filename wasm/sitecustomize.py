"""Make Pyodide (CPython in the browser) start faster, by skipping imports that Cartex doesn't use.

Python imports a module of this name as it starts, before Pyodide sets itself up. Pyodide would then
import asyncio for its event loop, and zipfile, shutil and tempfile for its package installer. Cartex
uses neither, so this module puts placeholders in `sys.modules`. It also pauses the garbage
collector. `finish` ends both. The module touches no file and no network.
"""

import gc
import site
import sys
from types import ModuleType
from typing import NoReturn


class _Path:
    """A stand-in for a path. Pyodide calls `__str__` from JavaScript, where a string lacks it."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def _no_event_loop(*_: object) -> NoReturn:
    raise RuntimeError("This runtime has no event loop.")


# Each placeholder holds only the names that Pyodide looks up as it starts.
_PLACEHOLDERS: dict[str, dict[str, object]] = {
    "asyncio": {"get_event_loop": _no_event_loop, "ensure_future": _no_event_loop},
    "pyodide.webloop": {"_initialize_event_loop": lambda: None},
    "pyodide._package_loader": {
        "SITE_PACKAGES": _Path(site.getsitepackages()[0]),
        "DSO_DIR": _Path("/usr/lib"),
        "init_loaded_packages": lambda: None,
    },
}


def finish() -> None:
    """Remove the placeholders and resume garbage collection. Call this once Pyodide has started."""
    for name in _PLACEHOLDERS:
        del sys.modules[name]
    gc.freeze()  # Later collections skip the objects that were made during the start.
    gc.enable()


gc.disable()  # Starting makes modules and classes that stay in use, so collecting is wasted.
for _name, _members in _PLACEHOLDERS.items():
    sys.modules[_name] = ModuleType(_name)
    vars(sys.modules[_name]).update(_members)
