"""Runs before Pyodide sets itself up, and spares it the imports that Cartex has no use for.

Pyodide would load asyncio for its event loop, and zipfile, shutil and tempfile for its package
installer. The bridge never awaits, and `packs` fetches modules, so placeholders stand in for both.
"""

import gc
import site
import sys
from types import ModuleType
from typing import NoReturn


class _Path:
    """Pyodide calls `__str__` from JavaScript, where a plain string has no such method."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def _no_event_loop(*_: object) -> NoReturn:
    raise RuntimeError("This runtime has no event loop.")


# Each holds just the names that Pyodide looks up as it starts.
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
    """Call once started. From then on, whoever imports one of those modules gets the real one."""
    for name in _PLACEHOLDERS:
        del sys.modules[name]
    gc.freeze()
    gc.enable()


gc.disable()  # What is made while starting is never garbage.
for _name, _members in _PLACEHOLDERS.items():
    sys.modules[_name] = ModuleType(_name)
    vars(sys.modules[_name]).update(_members)
