"""Add, merge and list the memories that an agent stores in a cartridge while it works.

A cartridge is a SQLite file of an agent's skills. Its ROM is the signed part. These memories are
its SAVE rows, which are not signed, so anyone could have put them there. This device therefore logs
the digest of each row that it adds or merges, and uses no other row. Each row belongs to one
codebase, which it names by a salted hash of the git remote.

This module rewrites cartridge files, appends to the log in the user's state folder, and runs git to
identify a codebase. It reads the salt from CARTEX_SALT, or else from a file in the user's config
folder, which it creates on first use.
"""

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cartex.author.rewrite import rewrite
from cartex.author.unsigned_rows import with_memories
from cartex.core.artifacts.cartridge import learned
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.learned import KEYS_FILE, KEYS_VERSION, Learned
from cartex.core.artifacts.cartridge.manifest import MEMORY
from cartex.core.base.digests import bare, sha256_hex
from cartex.core.base.findings import CartexError, Refused, UsageError, error, refuse_errors
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.core.parsing.text import decode
from cartex.core.review.secrets.scan import scan_json
from cartex.core.verify import Verified, load_cartridge
from cartex.system.context import device_context
from cartex.system.files import located, read_input, write_new
from cartex.system.folders import config_folder, state_folder
from cartex.system.git import Git

_SALT_BYTES = 32

MemoryState = Literal["rom", "usable", "quarantined", "unknown"]
"""Whether this device uses a memory. It uses only the first two kinds.

- `rom`: it is part of the signed cartridge.
- `usable`: this device added or merged it, and it is about the current codebase.
- `quarantined`: this device added or merged it, but it is about another codebase, or is marked as
  foreign.
- `unknown`: this device neither added nor merged it.
"""


@dataclass(frozen=True, slots=True)
class ListedMemory:
    """One of a cartridge's memories, and whether this device uses it."""

    id: str
    state: MemoryState
    record: JsonObject
    """The memory's fields. It is empty if the row is not a JSON object."""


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


def add_memory(path: Path, fields: JsonObject, fingerprint: str) -> str:
    """Add a memory about the codebase `fingerprint` to the cartridge file, and return its id.

    The id is a hash of the codebase, the title and the summary, so the same memory from two devices
    merges into one. Raise `Refused` if `fields` holds a secret or is not a valid record.
    """
    refuse_errors(scan_json(fields))
    digest = sha256_hex(f"{fingerprint}\n{fields['title']}\n{fields['summary']}".encode())
    record: JsonObject = {
        "sourceType": "memory",
        "portable": False,
        "zone": "save",
        "repoId": None,
        "xpAwarded": 0,
        "repoLabel": "field-learned",
        "projectLabel": "field-learned",
        "id": f"mem-{digest[:16]}",
        "codebaseFingerprint": fingerprint,
        "artifactFingerprint": "",
        **fields,
    }

    def with_new_memory(data: bytes, _: Verified, cartridge: Cartridge) -> bytes:
        accepted = _accepted_ids(cartridge)
        unknown_rows = {
            name: text for name, text in cartridge.rom.save_memories.items() if name not in accepted
        }
        records = learned.merge(_read_records(cartridge, accepted), [Learned.of(record)])
        return _accept_and_store(data, cartridge, records, unknown_rows, save_files={})

    rewrite(path, None, with_new_memory)
    return str(record["id"])


def merge_memory(path: Path, others: list[Path], output: Path | None) -> Cartridge:
    """Merge the SAVE rows and files of `others` into the cartridge at `path`, and return it.

    The result is written to `output` if that is given, and otherwise replaces `path`. This device
    accepts every merged row. Raise `Refused` if the files are not copies of one cartridge, or if
    they have different SAVE files of the same name.
    """

    def with_merged_memories(data: bytes, _: Verified, cartridge: Cartridge) -> bytes:
        records_by_copy, save_files = [], dict[str, bytes]()
        for copy_path in (path, *others):
            with located(copy_path):
                copy = cartridge if copy_path is path else _load_copy(copy_path, cartridge)
                records_by_copy.append(_read_records(copy, copy.rom.save_memories))
                _collect_save_files(copy, save_files)
        records = learned.merge(*records_by_copy)
        return _accept_and_store(data, cartridge, records, unknown_rows={}, save_files=save_files)

    return rewrite(path, output, with_merged_memories)


def list_memories(cartridge: Cartridge, codebase: str = ".") -> list[ListedMemory]:
    """Return each of a cartridge's memories, and whether this device uses it for `codebase`."""
    accepted, fingerprint = _accepted_ids(cartridge), None
    if accepted:
        with suppress(CartexError):  # If the codebase can't be identified, no SAVE row is usable.
            fingerprint = fingerprint_of(codebase)
    memories = []
    for name, text in (cartridge.rom.memories | cartridge.rom.save_memories).items():
        record: JsonObject = {}
        with suppress(Refused):
            record = jsontext.parse_object(text)
        state: MemoryState
        if name in cartridge.rom.memories:
            state = "rom"
        elif name not in accepted:
            state = "unknown"
        elif record.get("codebaseFingerprint") == fingerprint and not record.get("foreign"):
            state = "usable"
        else:
            state = "quarantined"
        memories.append(ListedMemory(name, state, record))
    return memories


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


def _log_path(cartridge: Cartridge) -> Path:
    """Return the file that lists the digests of the SAVE rows that this device has accepted."""
    return state_folder() / "memory-1" / bare(cartridge.digest)


def _accepted_digests(cartridge: Cartridge) -> set[str]:
    log = _log_path(cartridge)
    return set(log.read_text("ascii", errors="replace").split()) if log.exists() else set()


def _accepted_ids(cartridge: Cartridge) -> set[str]:
    """Return the ids of the SAVE rows that this device added or merged, and that are unchanged."""
    digests = _accepted_digests(cartridge)
    rows = cartridge.rom.save_memories
    return {name for name, text in rows.items() if sha256_hex(text.encode()) in digests}


def _accept(cartridge: Cartridge, payloads: Iterable[str]) -> None:
    """Append to this device's log the digests of the rows that it doesn't list yet."""
    new_digests = {sha256_hex(text.encode()) for text in payloads} - _accepted_digests(cartridge)
    _log_path(cartridge).parent.mkdir(parents=True, exist_ok=True)
    with _log_path(cartridge).open("a", encoding="ascii") as log:
        log.write("".join(f"\n{digest}" for digest in new_digests))


def _read_records(cartridge: Cartridge, ids: Iterable[str]) -> list[Learned]:
    """Return these SAVE rows, each with the keys of the rows that were merged into it earlier."""
    keys_file = cartridge.rom.save_files.get(KEYS_FILE)
    keys_by_id = dig(keys_file.read_json(), "keys") if keys_file else None
    records = []
    for name in sorted(ids):
        stored_keys = dig(keys_by_id, name)
        keys = map(str, stored_keys) if isinstance(stored_keys, list) else ()
        record = jsontext.parse_object(cartridge.rom.save_memories[name])
        records.append(Learned.of(record, keys, MEMORY + name))
    return records


def _accept_and_store(
    data: bytes,
    cartridge: Cartridge,
    records: list[Learned],
    unknown_rows: dict[str, str],
    save_files: dict[str, bytes],
) -> bytes:
    """Log `records` as accepted, and return the cartridge's bytes with them as its SAVE rows.

    `unknown_rows` stay in the cartridge unchanged, and are not accepted.
    """
    rows = learned.as_rows(records, taken=[*cartridge.rom.memories, *unknown_rows])
    payloads = {name: row.payload for name, row in rows.items()}
    _accept(cartridge, payloads.values())
    if rows:
        keys_by_id = {name: row.keys for name, row in rows.items()}
        keys_file = jsontext.compact({"schemaVersion": KEYS_VERSION, "keys": keys_by_id})
        save_files = save_files | {KEYS_FILE: keys_file}
    return with_memories(data, cartridge, unknown_rows | payloads, save_files)


def _load_copy(path: Path, original: Cartridge) -> Cartridge:
    """Verify the cartridge at `path`. Raise `Refused` unless its signed part is `original`'s."""
    _, copy = load_cartridge(read_input(path), device_context())
    if copy.digest != original.digest:
        message = (
            "This cartridge has another ROM (its signed part). "
            "Only copies of the same cartridge can be merged."
        )
        raise Refused(error("pin-mismatch", message))
    return copy


def _collect_save_files(copy: Cartridge, collected: dict[str, bytes]) -> None:
    """Add a copy's SAVE files to `collected`. Raise `Refused` if one is there with other content."""
    for name, file in copy.rom.save_files.items():
        if name != KEYS_FILE:
            content = file.read()
            if collected.setdefault(name, content) != content:
                message = "The copies differ in this SAVE file, so they can't be merged."
                raise Refused(error("name-collision", message, name))
