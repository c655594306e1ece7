"""A cartridge's rows, sorted into what its manifest covers and what it doesn't.

Coverage is checked both ways: everything that `objects` lists must be there unchanged, and every
file, memory and capability in the ROM must be listed.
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
    def __init__(self, database: Database, limits: Limits) -> None:
        self._database = database
        rows = database.keyed("cartridge", "key, value")
        self.all_meta = {key: _text(value, META + key) for key, (value,) in rows.items()}
        all_files = read_files(database, limits)
        self.files: dict[str, StoredFile] = {
            name: file for name, file in all_files.items() if name.startswith(ROM)
        }
        self.save_files = {name: file for name, file in all_files.items() if name not in self.files}

        self.memories: dict[str, str] = {}
        self.save_memories: dict[str, str] = {}
        self._memory_columns = database.keyed(
            "memory", "id, zone, payload, oid, artifact_fingerprint"
        )
        for name, (zone, payload, *_) in sorted(self._memory_columns.items()):
            zone_rows = self.memories if _is_rom(zone, MEMORY + name) else self.save_memories
            zone_rows[name] = _text(payload, MEMORY + name)
        self._capability_columns = database.keyed("capabilities", "id, json, content_hash")
        self.capabilities = {
            name: _text(record, CAPABILITY + name)
            for name, (record, _) in sorted(self._capability_columns.items())
        }

        objects = database.keyed("objects", "source_ref, zone, kind, oid, canon, sz")
        self._listed = {
            ref: RomObject(kind, ref, oid, canon, size)
            for ref, (zone, kind, oid, canon, size) in sorted(objects.items())
            if _is_rom(zone, ref)
        }
        self.save_objects = len(objects) - len(self._listed)
        self.meta = {
            key: value for key, value in self.all_meta.items() if META + key in self._listed
        }
        """The signed metadata alone."""

        live = [
            *(manifest.meta_object(key, value) for key, value in self.meta.items()),
            *(manifest.file_object(name, f.digest, f.size) for name, f in self.files.items()),
            *(manifest.memory_object(*item) for item in self.memories.items()),
            *(manifest.capability_object(*item) for item in self.capabilities.items()),
        ]
        self._live = {item.source_ref: self._as_listed(item) for item in live}
        self.objects = list(self._live.values())
        """Computed from the content, never copied from the `objects` table."""
        self.digest = manifest.rom_digest(self.objects)

    def _as_listed(self, item: RomObject) -> RomObject:
        """ACX lets a writer call a skill's file a `skill`, which moves it in the manifest."""
        listed = self._listed.get(item.source_ref)
        is_skill = listed and (item.kind, listed.kind) == ("sqlar", "skill")
        return item._replace(kind="skill") if is_skill else item

    def coverage_faults(self) -> Iterator[Finding]:
        for ref, listed in self._listed.items():
            live = self._live.get(ref)
            if live is None:
                yield error("content-missing", "It is signed, but is gone from the ROM.", ref)
            elif live.oid != listed.oid:
                yield error("content-changed", "It changed after signing. Get a fresh copy.", ref)
            elif live != listed:
                message = "Its row in `objects` gives another size, kind or form than it has."
                yield error("object-mismatch", message, ref)
        listed_by_oid = {item.oid: ref for ref, item in self._listed.items()}
        for ref, live in self._live.items():
            if ref in self._listed:
                continue
            if twin := listed_by_oid.get(live.oid):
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
        """Other tools trust these unsigned copies of a hash, so they must be right."""
        copies = [
            (CAPABILITY + name, recorded, self._live[CAPABILITY + name].oid)
            for name, (_, recorded) in self._capability_columns.items()
        ]
        for name, payload in self.memories.items():
            *_, oid, fingerprint = self._memory_columns[name]
            copies.append((MEMORY + name, oid, self._live[MEMORY + name].oid))
            copies.append((MEMORY + name, fingerprint, _fingerprint(payload, fingerprint)))
        for path, (recorded,) in self._database.keyed(
            "acx_skill", "sqlar_path, content_sha256"
        ).items():
            actual = (
                self.files[path].digest if path in self.files else "nothing: no such file is signed"
            )
            copies.append((f"acx_skill:{path}", f"{PREFIX}{recorded}", actual))
        key = "acx.rom_manifest_hash"
        copies.append((META + key, self.all_meta.get(key, self.digest), self.digest))
        for where, recorded, actual in copies:
            if recorded != actual:
                message = f"The recorded hash is {quoted(recorded)}, but the content gives {quoted(actual)}."
                yield error("recorded-hash-mismatch", message, where)


def _fingerprint(payload: str, fallback: str) -> str:
    try:
        return str(jsontext.parse_object(payload).get("artifactFingerprint", fallback))
    except Refused:
        return fallback


def _text(value: object, where: str) -> str:
    if not isinstance(value, str):
        raise Refused(error("row-invalid", "The row's value is not text.", where))
    return value


def _is_rom(zone: object, where: str) -> bool:
    if zone not in ("rom", "save"):
        raise Refused(
            error("row-invalid", f"The zone {quoted(zone)} is neither rom nor save.", where)
        )
    return zone == "rom"
