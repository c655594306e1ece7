"""Compute a cartridge's manifest, its digest, and the statement that a publisher signs.

The manifest lists the hash of every file, record and metadata value in the ROM, which is the signed
part of a cartridge (sections 3.3 and 4.2 of the ACX specification). Verifying and signing both use
this module, so they agree.
"""

from codecs import utf_16_be_encode
from collections.abc import Iterable, Mapping
from json.encoder import encode_basestring
from typing import NamedTuple

from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Refused
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.signing import dsse

PREDICATE_TYPE = "https://acx.dev/attestation/cartridge/v1"
SPEC_VERSION = "0.1"
META, MEMORY, CAPABILITY = "cartridge:", "memory:", "capability:"
"""The prefixes that name a metadata value, a memory and a capability in the manifest."""
JCS = "jcs-rfc8785"


_json_string = encode_basestring
"""Canonical JSON (JCS) escapes a string as Python does, so fixed keys need no JCS library."""


class RomObject(NamedTuple):
    """One entry of the manifest, which is also one row of the `objects` table."""

    kind: str
    source_ref: str
    """The file's path, or the row's id after its prefix."""
    oid: str
    """The digest of the content."""
    canon: str
    """The form in which the content was hashed: raw bytes or canonical JSON."""
    size: int


def file_object(name: str, digest: str, size: int) -> RomObject:
    """Return the manifest entry for a stored file."""
    return RomObject("sqlar", name, digest, "raw", size)


def meta_object(key: str, value: str) -> RomObject:
    """Return the manifest entry for a metadata value. Its digest covers the key too."""
    digest = digest_of(f'{{"key":{_json_string(key)},"value":{_json_string(value)}}}'.encode())
    return RomObject("cartridge", META + key, digest, JCS, len(value.encode()))


def memory_object(name: str, payload: str) -> RomObject:
    """Return the manifest entry for a memory record, given as its stored JSON text."""
    data = payload.encode()
    return RomObject("memory", MEMORY + name, digest_of(data), JCS, len(data))


def capability_object(name: str, record: str) -> RomObject:
    """Return the manifest entry for a capability record, given as its stored JSON text."""
    data = record.encode()
    return RomObject("cartridge", CAPABILITY + name, digest_of(data), JCS, len(data))


def _utf16_sort_key(text: str) -> bytes:
    """Return a key that sorts text by UTF-16 code units.

    ACX says to sort by code point, but its reference tool, and so every real file, uses UTF-16.
    """
    return utf_16_be_encode(text)[0]


def rom_digest(objects: Iterable[RomObject]) -> str:
    """Return the digest of the sorted manifest, which is the digest of the cartridge."""
    ordered = sorted(objects, key=lambda item: (item.kind, _utf16_sort_key(item.source_ref)))
    entries = [
        f'{{"canon":"{canon}","oid":"{oid}","sourceRef":{_json_string(ref)},"sz":{size}}}'
        for _, ref, oid, canon, size in ordered
    ]
    return digest_of(f"[{','.join(entries)}]".encode())


def json_meta(meta: Mapping[str, str], key: str) -> object:
    """Return the parsed value of a metadata key that holds JSON, or None if absent or invalid."""
    try:
        return jsontext.parse(meta.get(key, "null"))
    except Refused:
        return None


def statement(
    objects: list[RomObject],
    digest: str,
    meta: Mapping[str, str],
    publisher: object,
    signed_at: object,
) -> JsonObject:
    """Return the in-toto statement to sign for a ROM. `digest` must be `rom_digest(objects)`."""
    lines = sorted((f"{item.oid}  {item.source_ref}" for item in objects), key=_utf16_sort_key)
    predicate = {
        "acxSchemaVersion": meta.get("acx.spec_version", SPEC_VERSION),
        "publisherId": publisher,
        "romDigest": digest,
        "manifestHash": digest,
        "checksumHash": digest_of("\n".join(lines).encode()),
        "fileCount": len(objects),
        "embeddingEngine": json_meta(meta, "acx.embedding_engine"),
        "signedAt": signed_at,
    }
    return dsse.statement(meta.get("acx.cartridge_id", ""), digest, PREDICATE_TYPE, predicate)
