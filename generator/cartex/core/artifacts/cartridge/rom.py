"""Separate a cartridge's ROM (its signed part) from its other rows, and compute the ROM's digest.

The `objects` table is the manifest that the file declares. It is checked in both directions:
everything that it lists must be present and unchanged, and every file, memory and capability in the
ROM must be listed. The signature itself is checked in `signature.py`.
"""

from collections.abc import Iterator

from cartex.core.artifacts.cartridge import manifest
from cartex.core.artifacts.cartridge.archive import ROM, StoredFile, read_files
from cartex.core.artifacts.cartridge.database import Database
from cartex.core.artifacts.cartridge.manifest import CAPABILITY, MEMORY, META, RomObject
from cartex.core.base.digests import PREFIX
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.limits import Limits
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext


class Rom:
    """A cartridge's files, records and metadata, with the manifest computed from them.

    The attributes whose names start with `save_` describe the unsigned rows that an agent added.
    """

    def __init__(self, database: Database, limits: Limits) -> None:
        self._database = database
        rows = database.rows_by_key("cartridge", "key, value")
        self.all_meta = {key: _require_text(value, META + key) for key, (value,) in rows.items()}
        all_files = read_files(database, limits)
        self.files: dict[str, StoredFile] = {
            name: file for name, file in all_files.items() if name.startswith(ROM)
        }
        self.save_files = {name: file for name, file in all_files.items() if name not in self.files}

        self.memories: dict[str, str] = {}
        self.save_memories: dict[str, str] = {}
        self._memory_columns = database.rows_by_key(
            "memory", "id, zone, payload, oid, artifact_fingerprint"
        )
        for name, (zone, payload, *_) in sorted(self._memory_columns.items()):
            zone_rows = self.memories if _is_rom(zone, MEMORY + name) else self.save_memories
            zone_rows[name] = _require_text(payload, MEMORY + name)
        self._capability_columns = database.rows_by_key("capabilities", "id, json, content_hash")
        self.capabilities = {
            name: _require_text(record, CAPABILITY + name)
            for name, (record, _) in sorted(self._capability_columns.items())
        }

        objects = database.rows_by_key("objects", "source_ref, zone, kind, oid, canon, sz")
        self._listed = {
            ref: RomObject(kind, ref, oid, canon, size)
            for ref, (zone, kind, oid, canon, size) in sorted(objects.items())
            if _is_rom(zone, ref)
        }
        self.save_objects = len(objects) - len(self._listed)
        self.meta = {
            key: value for key, value in self.all_meta.items() if META + key in self._listed
        }
        """The metadata that the manifest lists. `all_meta` has the unsigned keys too."""

        computed = [
            *(manifest.meta_object(key, value) for key, value in self.meta.items()),
            *(manifest.file_object(name, f.digest, f.size) for name, f in self.files.items()),
            *(manifest.memory_object(*item) for item in self.memories.items()),
            *(manifest.capability_object(*item) for item in self.capabilities.items()),
        ]
        self._computed = {item.source_ref: self._with_listed_kind(item) for item in computed}
        self.objects = list(self._computed.values())
        """The manifest, computed from the content and never copied from the `objects` table."""
        self.digest = manifest.rom_digest(self.objects)

    def _with_listed_kind(self, item: RomObject) -> RomObject:
        """Give a file's entry the kind `skill` if the file's own manifest does.

        ACX allows either kind for a skill's file, and the kind decides the order of the manifest.
        """
        listed = self._listed.get(item.source_ref)
        is_skill = listed and (item.kind, listed.kind) == ("sqlar", "skill")
        return item._replace(kind="skill") if is_skill else item

    def coverage_faults(self) -> Iterator[Finding]:
        """Yield an error for each difference between the declared manifest and the content."""
        for ref, listed in self._listed.items():
            computed = self._computed.get(ref)
            if computed is None:
                yield error("content-missing", "It is signed, but is gone from the ROM.", ref)
            elif computed.oid != listed.oid:
                yield error("content-changed", "It changed after signing. Get a fresh copy.", ref)
            elif computed != listed:
                message = "Its row in `objects` gives another size, kind or form than it has."
                yield error("object-mismatch", message, ref)
        listed_by_oid = {item.oid: ref for ref, item in self._listed.items()}
        for ref, computed in self._computed.items():
            if ref in self._listed:
                continue
            if twin := listed_by_oid.get(computed.oid):
                message = (
                    f"No signature covers this path, though it equals the signed {quoted(twin)}. "
                    "Some exporters sign only one of two identical files: the publisher must repack."
                )
                yield error("twin-unsigned", message, ref)
            else:
                yield error(
                    "content-unsigned", "It is in the ROM, but no signature covers it.", ref
                )

    def recorded_hash_faults(self) -> Iterator[Finding]:
        """Yield an error for each hash that is stored outside the manifest and is wrong.

        No signature covers these copies, but other tools trust them.
        """
        hashes = [
            (CAPABILITY + name, recorded, self._computed[CAPABILITY + name].oid)
            for name, (_, recorded) in self._capability_columns.items()
        ]
        for name, payload in self.memories.items():
            *_, oid, fingerprint = self._memory_columns[name]
            hashes.append((MEMORY + name, oid, self._computed[MEMORY + name].oid))
            hashes.append((MEMORY + name, fingerprint, _payload_fingerprint(payload, fingerprint)))
        skill_index = self._database.rows_by_key("acx_skill", "sqlar_path, content_sha256")
        for path, (recorded,) in skill_index.items():
            actual = (
                self.files[path].digest if path in self.files else "nothing: no such file is signed"
            )
            hashes.append((f"acx_skill:{path}", f"{PREFIX}{recorded}", actual))
        key = "acx.rom_manifest_hash"
        hashes.append((META + key, self.all_meta.get(key, self.digest), self.digest))
        for where, recorded, actual in hashes:
            if recorded != actual:
                message = f"The recorded hash is {quoted(recorded)}, but the content gives {quoted(actual)}."
                yield error("recorded-hash-mismatch", message, where)


def _payload_fingerprint(payload: str, fallback: str) -> str:
    try:
        return str(jsontext.parse_object(payload).get("artifactFingerprint", fallback))
    except Refused:
        return fallback


def _require_text(value: object, where: str) -> str:
    if not isinstance(value, str):
        raise Refused(error("row-invalid", "The row's value is not text.", where))
    return value


def _is_rom(zone: object, where: str) -> bool:
    if zone not in ("rom", "save"):
        raise Refused(
            error("row-invalid", f"The zone {quoted(zone)} is neither rom nor save.", where)
        )
    return zone == "rom"
