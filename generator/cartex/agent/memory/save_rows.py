"""Add, merge and list the memories that an agent stores in a cartridge while it works.

A cartridge is a SQLite file of an agent's skills. Its ROM is the signed part. These memories are
its SAVE rows, which are not signed, so anyone could have put them there. This device therefore logs
the digest of each row that it adds or merges, and uses no other row. Each row belongs to one
codebase, which it names by a salted hash of the git remote.

This module rewrites cartridge files, appends to the log in the user's state folder, and runs git to
identify a codebase.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cartex.agent.memory import cartridge_history
from cartex.agent.memory.accepted import accept, accepted_ids
from cartex.agent.memory.cartridge_history import HISTORY_FILE
from cartex.agent.memory.codebase import fingerprint_of
from cartex.author.rewrite import rewrite
from cartex.author.unsigned_rows import with_memories
from cartex.core.artifacts.cartridge import learned
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.learned import KEYS_FILE, KEYS_VERSION, Learned
from cartex.core.artifacts.cartridge.manifest import MEMORY
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import CartexError, Refused, error, refuse_errors
from cartex.core.oacs.memory_history import MemoryHistory
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.core.review.secrets.scan import scan_json
from cartex.core.verify import Verified, load_cartridge
from cartex.system import clock
from cartex.system.context import device_context
from cartex.system.files import located, read_input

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


def add_memory(path: Path, fields: JsonObject, fingerprint: str) -> str:
    """Add a memory about the codebase `fingerprint` to the cartridge file, and return its id.

    The id is a hash of the codebase, the title and the summary, so the same memory from two devices
    merges into one. Raise `Refused` if `fields` holds a secret or is not a valid record.
    """
    refuse_errors(scan_json(fields))
    digest = sha256_hex(f"{fingerprint}\n{fields['title']}\n{fields['summary']}".encode())
    memory_id = f"mem-{digest[:16]}"

    def with_new_memory(data: bytes, _: Verified, cartridge: Cartridge) -> bytes:
        nonlocal memory_id
        # A memory that was retired or forgotten stays so, and the same text becomes a new memory.
        earlier = cartridge_history.stored_history(cartridge).memories
        while memory_id in earlier and not earlier[memory_id].is_active:
            memory_id = f"mem-{sha256_hex(memory_id.encode())[:16]}"
        new = cartridge_history.new_row(memory_id, fingerprint, fields)
        records = learned.merge(_accepted_records(cartridge), [new])
        return _accept_and_store(data, cartridge, records, _unknown_rows(cartridge), save_files={})

    rewrite(path, None, with_new_memory)
    return memory_id


def read_history(cartridge: Cartridge) -> MemoryHistory:
    """Return the cartridge's unsigned memories that this device accepts, as OACS records."""
    return cartridge_history.accepted_history(cartridge, _accepted_records(cartridge))


def change_history(path: Path, edit: Callable[[MemoryHistory], None]) -> None:
    """Apply `edit` to the history of the cartridge at `path`, and bring its rows into step."""

    def with_changed_history(data: bytes, _: Verified, cartridge: Cartridge) -> bytes:
        history = read_history(cartridge)
        edit(history)
        records = cartridge_history.rows_in_step(_accepted_records(cartridge), history)
        save_files = {HISTORY_FILE: history.to_bytes()}
        return _accept_and_store(data, cartridge, records, _unknown_rows(cartridge), save_files)

    rewrite(path, None, with_changed_history)


def merge_memory(path: Path, others: list[Path], output: Path | None) -> Cartridge:
    """Merge the SAVE rows and files of `others` into the cartridge at `path`, and return it.

    The result is written to `output` if that is given, and otherwise replaces `path`. This device
    accepts every merged row. Each memory takes the latest state that a copy gives it, so one that
    a copy has forgotten is erased. Raise `Refused` if the files are not copies of one cartridge, or if
    they have different SAVE files of the same name.
    """

    def with_merged_memories(data: bytes, _: Verified, cartridge: Cartridge) -> bytes:
        records_by_copy, save_files = [], dict[str, bytes]()
        history = cartridge_history.stored_history(cartridge)
        for copy_path in (path, *others):
            with located(copy_path):
                copy = cartridge if copy_path is path else _load_copy(copy_path, cartridge)
                records_by_copy.append(_read_records(copy, copy.rom.save_memories))
                _collect_save_files(copy, save_files)
                history.merge(cartridge_history.stored_history(copy), clock.stamp())
        records = cartridge_history.rows_in_step(learned.merge(*records_by_copy), history)
        if history.memories:
            save_files[HISTORY_FILE] = history.to_bytes()
        return _accept_and_store(data, cartridge, records, unknown_rows={}, save_files=save_files)

    return rewrite(path, output, with_merged_memories)


def list_memories(cartridge: Cartridge, codebase: str = ".") -> list[ListedMemory]:
    """Return each of a cartridge's memories, and whether this device uses it for `codebase`."""
    accepted, fingerprint = accepted_ids(cartridge), None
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


def _accepted_records(cartridge: Cartridge) -> list[Learned]:
    return _read_records(cartridge, accepted_ids(cartridge))


def _unknown_rows(cartridge: Cartridge) -> dict[str, str]:
    accepted = accepted_ids(cartridge)
    return {name: row for name, row in cartridge.rom.save_memories.items() if name not in accepted}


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
    accept(cartridge, (payload.encode() for payload in payloads.values()))
    if HISTORY_FILE in save_files:
        accept(cartridge, [save_files[HISTORY_FILE]])
    if rows or KEYS_FILE in cartridge.rom.save_files:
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
        if name not in (KEYS_FILE, HISTORY_FILE):
            content = file.read()
            if collected.setdefault(name, content) != content:
                message = "The copies differ in this SAVE file, so they can't be merged."
                raise Refused(error("name-collision", message, name))
