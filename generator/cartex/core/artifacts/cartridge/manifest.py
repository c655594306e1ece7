"""The ROM manifest and the statement that signs it (ACX 3.3, 4.2), for readers and writers."""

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
JCS = "jcs-rfc8785"


_string = encode_basestring
"""JCS writes a string as Python does. With keys that are fixed, that is all there is to do."""


class RomObject(NamedTuple):
    """One row of `objects`."""

    kind: str
    source_ref: str
    oid: str
    canon: str
    size: int


def file_object(name: str, digest: str, size: int) -> RomObject:
    return RomObject("sqlar", name, digest, "raw", size)


def meta_object(key: str, value: str) -> RomObject:
    digest = digest_of(f'{{"key":{_string(key)},"value":{_string(value)}}}'.encode())
    return RomObject("cartridge", META + key, digest, JCS, len(value.encode()))


def memory_object(name: str, payload: str) -> RomObject:
    data = payload.encode()
    return RomObject("memory", MEMORY + name, digest_of(data), JCS, len(data))


def capability_object(name: str, record: str) -> RomObject:
    data = record.encode()
    return RomObject("cartridge", CAPABILITY + name, digest_of(data), JCS, len(data))


def _code_units(text: str) -> bytes:
    """ACX says to sort by code point, but its reference, and so every real file, uses UTF-16."""
    return utf_16_be_encode(text)[0]


def rom_digest(objects: Iterable[RomObject]) -> str:
    ordered = sorted(objects, key=lambda item: (item.kind, _code_units(item.source_ref)))
    entries = [
        f'{{"canon":"{canon}","oid":"{oid}","sourceRef":{_string(ref)},"sz":{size}}}'
        for _, ref, oid, canon, size in ordered
    ]
    return digest_of(f"[{','.join(entries)}]".encode())


def json_meta(meta: Mapping[str, str], key: str) -> object:
    """The value of a metadata key that holds JSON text; None if it's absent or broken."""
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
    """`digest` is the objects' `rom_digest`."""
    lines = sorted((f"{item.oid}  {item.source_ref}" for item in objects), key=_code_units)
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
