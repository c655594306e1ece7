"""Apply a change to the unsigned rows of a cartridge file, such as memories or credentials.

This module reads the file under a lock on its folder, and replaces it or writes a changed copy. It
writes in one step, so a crash leaves either the old content or the new. It also reads the clock.
"""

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
    """Verify the cartridge at `path`, apply `change`, and verify, write and return the result.

    `change` gets the file's bytes, its verification and the open cartridge, and returns the new
    bytes. They replace `path`, unless `output` names another file. That file must not exist yet, or
    must already hold the same bytes.
    """
    real, context = path.resolve(), device_context()
    with locked(real.parent), located(path):
        data = read_input(real)
        try:
            changed = change(data, *load_cartridge(data, context))
        except sqlite3.Error as problem:
            raise Refused(
                error("row-invalid", f"The cartridge's tables reject the new rows: {problem}.")
            ) from None
        _, cartridge = load_cartridge(changed, context)
        if output and output.resolve() != real:
            write_once(output, changed)
        else:
            write_file(real, changed, stat.S_IMODE(real.stat().st_mode))
    return cartridge
