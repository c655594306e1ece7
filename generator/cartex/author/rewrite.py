"""Change a cartridge's unsigned rows in place. The file is the old one or the new, never between."""

import sqlite3
import stat
from collections.abc import Callable
from pathlib import Path

from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.base.findings import Refused, error
from cartex.core.verify import Verified, load_cartridge
from cartex.system.context import device_context
from cartex.system.files import located, read_input, write_file, write_once
from cartex.system.folders import locked


def rewrite(
    path: Path, output: Path | None, change: Callable[[bytes, Verified, Cartridge], bytes]
) -> Cartridge:
    """Both the input and the result are verified."""
    real, context = path.resolve(), device_context()
    with locked(real.parent), located(path):
        data = read_input(real)
        try:
            changed = change(data, *load_cartridge(data, context))
        except sqlite3.Error as problem:
            raise Refused(
                error("row-invalid", f"Its tables don't take the new rows: {problem}.")
            ) from None
        _, cartridge = load_cartridge(changed, context)
        if output and output.resolve() != real:
            write_once(output, changed)
        else:
            write_file(real, changed, stat.S_IMODE(real.stat().st_mode))
    return cartridge
