"""Log which of a cartridge's unsigned rows this device wrote or merged.

Anyone could have put such a row into the file, so a device uses only those whose digests it logged.
This module reads and appends to one log for each cartridge, in the user's state folder.
"""

from collections.abc import Iterable
from pathlib import Path

from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.base.digests import bare, sha256_hex
from cartex.system.folders import state_folder


def accept(cartridge: Cartridge, contents: Iterable[bytes]) -> None:
    """Append to this device's log the digests of the `contents` that it doesn't list yet."""
    new_digests = set(map(sha256_hex, contents)) - _accepted_digests(cartridge)
    _log_path(cartridge).parent.mkdir(parents=True, exist_ok=True)
    with _log_path(cartridge).open("a", encoding="ascii") as log:
        log.write("".join(f"\n{digest}" for digest in new_digests))


def is_accepted(cartridge: Cartridge, content: bytes) -> bool:
    """Return whether this device wrote or merged a row with this content."""
    return sha256_hex(content) in _accepted_digests(cartridge)


def accepted_ids(cartridge: Cartridge) -> set[str]:
    """Return the ids of the memory rows that this device added or merged, and that are unchanged."""
    digests = _accepted_digests(cartridge)
    rows = cartridge.rom.save_memories
    return {name for name, text in rows.items() if sha256_hex(text.encode()) in digests}


def _log_path(cartridge: Cartridge) -> Path:
    return state_folder() / "memory-1" / bare(cartridge.digest)


def _accepted_digests(cartridge: Cartridge) -> set[str]:
    log = _log_path(cartridge)
    return set(log.read_text("ascii", errors="replace").split()) if log.exists() else set()
