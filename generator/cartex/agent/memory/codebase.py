"""Identify the codebase that a cartridge's memory is about, by a salted hash of its git remote.

This module runs git. It reads the salt from CARTEX_SALT, or else from a file in the user's config
folder, which it creates on first use.
"""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from cartex.core.artifacts.cartridge import learned
from cartex.core.base.findings import Refused, UsageError
from cartex.core.parsing.text import decode
from cartex.system.files import located, read_input, write_new
from cartex.system.folders import config_folder
from cartex.system.git import Git

_SALT_BYTES = 32


def salt_path() -> Path:
    """Return the file that holds this device's secret salt for codebase fingerprints."""
    return config_folder() / "salt"


def fingerprint_of(codebase: str) -> str:
    """Return the salted hash that identifies a codebase without revealing its name.

    `codebase` is a folder in a git repository, or the address of a git remote, which is not
    contacted. Raise `UsageError` if it is neither, or if the salt is invalid.
    """
    path = Path(codebase)
    is_address = ":" in codebase and not (path.drive or path.exists())
    if not (is_address or path.is_dir()):
        raise UsageError(f"{codebase} is neither a folder nor a git address.")
    identity = codebase if is_address else Git(path).origin()
    if identity is None:
        raise UsageError(
            f"{codebase} is not in a git repository that has a commit. Name one with --codebase."
        )
    return learned.codebase_fingerprint(_load_salt(), learned.repository_identity(identity))


def _load_salt() -> bytes:
    """Return the salt from CARTEX_SALT or from its file, which is created if it is missing."""
    text = os.environ.get("CARTEX_SALT")
    if not text:
        with suppress(Refused):  # Another process may create the file first.
            if not salt_path().exists():
                write_new(salt_path(), f"{secrets.token_hex(_SALT_BYTES)}\n".encode(), 0o600)
        with located(salt_path()):
            text = decode(read_input(salt_path()))
    with suppress(ValueError):
        salt = bytes.fromhex(text)
        if len(salt) >= _SALT_BYTES:
            return salt
    raise UsageError(f"The salt, in CARTEX_SALT or {salt_path()}, must be 64 or more hex digits.")
