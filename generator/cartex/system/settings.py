"""Read the TOML settings files that people write by hand.

This module reads the file that it is given and lists that file's folder. It writes nothing.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from cartex.core.base.findings import Refused, error
from cartex.core.parsing import tomltext
from cartex.system.files import located, read_input


def refuse_misnamed(path: Path) -> None:
    """Raise `Refused` if the optional file `path` is absent but a near miss of its name exists.

    A near miss differs in letter case or has `.txt` added. Such a file would be read only on
    case-insensitive systems, or be silently ignored.
    """
    with suppress(OSError):
        names = os.listdir(path.parent)
        if path.name in names:
            return
        for name in names:
            if name.lower().removesuffix(".txt") == path.name.lower():
                message = f"Cartex reads it only under the name {path.name}. Rename it."
                raise Refused(error("file-misnamed", message, str(path.with_name(name))))


def read_toml(path: Path) -> dict[str, Any]:
    """Return a TOML file's values. Raise `Refused` if it is invalid, too large or too deep."""
    with located(path):
        return tomltext.parse(read_input(path))
