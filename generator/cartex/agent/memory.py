"""SAVE memory on this device.

SAVE rows are unsigned, so anyone could have put them in a cartridge. The device notes the digest of
each row that it records or merges, and uses no other.
"""

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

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


def salt_path() -> Path:
    return config_folder() / "salt"


def _salt() -> bytes:
    if not (text := os.environ.get("CARTEX_SALT")):
        with suppress(Refused):
            if not salt_path().exists():
                write_new(salt_path(), f"{secrets.token_hex(32)}\n".encode(), 0o600)
        with located(salt_path()):
            text = decode(read_input(salt_path()))
    with suppress(ValueError):
        if len(salt := bytes.fromhex(text)) >= 32:
            return salt
    raise UsageError(f"The salt, in CARTEX_SALT or {salt_path()}, must be 64 or more hex digits.")


def fingerprint_of(codebase: str) -> str:
    """Of a folder in a git repository, or of a remote's address."""
    is_address = ":" in codebase and not (Path(codebase).drive or Path(codebase).exists())
    if not (is_address or Path(codebase).is_dir()):
        raise UsageError(f"{codebase} is neither a folder nor a git address.")
    identity = codebase if is_address else Git(Path(codebase)).origin()
    if identity is None:
        raise UsageError(
            f"{codebase} is no git repository with a commit. Name one with --codebase."
        )
    return learned.codebase_fingerprint(_salt(), learned.repository_identity(identity))


def _log(cartridge: Cartridge) -> Path:
    return state_folder() / "memory-1" / bare(cartridge.digest)


def _logged(cartridge: Cartridge) -> set[str]:
    log = _log(cartridge)
    return set(log.read_text("ascii", errors="replace").split()) if log.exists() else set()


def _noted(cartridge: Cartridge) -> set[str]:
    """The ids of the rows that this device recorded or merged."""
    digests = _logged(cartridge)
    return {
        n for n, text in cartridge.rom.save_memories.items() if sha256_hex(text.encode()) in digests
    }


def _records(cartridge: Cartridge, names: set[str]) -> list[Learned]:
    file = cartridge.rom.save_files.get(KEYS_FILE)
    merged_keys = dig(file.read_json(), "keys") if file else None
    found = []
    for name in sorted(names):
        keys = dig(merged_keys, name)
        record = jsontext.parse_object(cartridge.rom.save_memories[name])
        found.append(
            Learned.of(record, map(str, keys) if isinstance(keys, list) else (), MEMORY + name)
        )
    return found


def _written(
    data: bytes,
    cartridge: Cartridge,
    records: list[Learned],
    kept: dict[str, str],
    files: dict[str, bytes],
) -> bytes:
    rows = learned.as_rows(records, [*cartridge.rom.memories, *kept])
    _log(cartridge).parent.mkdir(parents=True, exist_ok=True)
    with _log(cartridge).open("a", encoding="ascii") as log:
        fresh = (text for name, (text, _) in rows.items())
        log.write("".join(f"\n{digest}" for digest in _unnoted(cartridge, fresh)))
    keys = {"schemaVersion": KEYS_VERSION, "keys": {name: keys for name, (_, keys) in rows.items()}}
    payloads = kept | {name: text for name, (text, _) in rows.items()}
    return with_memories(
        data, cartridge, payloads, files | ({KEYS_FILE: jsontext.compact(keys)} if rows else {})
    )


def _unnoted(cartridge: Cartridge, payloads: Iterable[str]) -> set[str]:
    return {sha256_hex(text.encode()) for text in payloads} - _logged(cartridge)


def add_memory(path: Path, fields: JsonObject, fingerprint: str) -> str:
    """The id follows from the text, so the same lesson on two devices merges into one."""
    refuse_errors(scan_json(fields))
    name = (
        "mem-" + sha256_hex(f"{fingerprint}\n{fields['title']}\n{fields['summary']}".encode())[:16]
    )
    fixed = {
        "sourceType": "memory",
        "portable": False,
        "zone": "save",
        "repoId": None,
        "xpAwarded": 0,
    }
    labels = dict.fromkeys(("repoLabel", "projectLabel"), "field-learned")
    own = {"id": name, "codebaseFingerprint": fingerprint, "artifactFingerprint": ""}
    record = fixed | labels | own | fields

    def change(data: bytes, _: Verified, cartridge: Cartridge) -> bytes:
        noted = _noted(cartridge)
        strangers = {n: text for n, text in cartridge.rom.save_memories.items() if n not in noted}
        records = learned.merge(_records(cartridge, noted), [Learned.of(record)])
        return _written(data, cartridge, records, strangers, {})

    rewrite(path, None, change)
    return str(record["id"])


def merge_memory(path: Path, others: list[Path], output: Path | None) -> Cartridge:
    def change(data: bytes, _: Verified, cartridge: Cartridge) -> bytes:
        copies, files = [], dict[str, bytes]()
        for other in (path, *others):
            with located(other):
                copy = (
                    cartridge
                    if other is path
                    else load_cartridge(read_input(other), device_context())[1]
                )
                if copy.digest != cartridge.digest:
                    raise Refused(
                        error(
                            "pin-mismatch",
                            "It has another ROM. Only copies of one cartridge merge.",
                        )
                    )
                copies.append(_records(copy, set(copy.rom.save_memories)))
                for name, file in copy.rom.save_files.items():
                    if name != KEYS_FILE and files.setdefault(name, file.read()) != file.read():
                        raise Refused(
                            error("name-collision", "The copies differ in this SAVE file.", name)
                        )
        return _written(data, cartridge, learned.merge(*copies), {}, files)

    return rewrite(path, output, change)


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    state: str
    """rom, usable, quarantined (foreign, or of another codebase) or unknown (to this device)."""
    record: JsonObject


def memory_rows(cartridge: Cartridge, codebase: str = ".") -> list[Row]:
    noted, here = _noted(cartridge), None
    with suppress(CartexError):
        here = fingerprint_of(codebase) if noted else None
    rows = []
    for name, text in (cartridge.rom.memories | cartridge.rom.save_memories).items():
        record: JsonObject = {}
        with suppress(Refused):
            record = jsontext.parse_object(text)
        is_native = record.get("codebaseFingerprint") == here and not record.get("foreign")
        state = "unknown" if name not in noted else "usable" if is_native else "quarantined"
        rows.append(Row(name, "rom" if name in cartridge.rom.memories else state, record))
    return rows
