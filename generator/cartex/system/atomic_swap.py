"""Exchange the names of two folders in one step, on the systems that can.

Python has no function for this, so the C library is called: `renameat2` on Linux, and `renamex_np`
on macOS. Windows has no such call, and some file systems, such as NFS, don't support it.
"""

import ctypes
import os
import sys
from pathlib import Path

_AT_FDCWD = -100  # Linux's value for "relative to the working directory".
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS.


def swap_atomically(first: Path, second: Path) -> bool:
    """Give each of two existing paths the other's content. Return False if nothing was changed.

    No cause is reported. The caller falls back on ordinary renames, which raise any real error.
    """
    one, other = os.fsencode(first), os.fsencode(second)
    try:
        if sys.platform == "linux":
            status = ctypes.CDLL(None).renameat2(_AT_FDCWD, one, _AT_FDCWD, other, _EXCHANGE)
        elif sys.platform == "darwin":
            status = ctypes.CDLL(None).renamex_np(one, other, _EXCHANGE)
        else:
            status = -1
    except (AttributeError, OSError):  # This C library lacks the function.
        return False
    return bool(status == 0)
