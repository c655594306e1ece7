"""The W3C Bitstring Status List, by which an issuer revokes credentials."""

import base64
import zlib

from cartex.core.base.findings import Refused, error
from cartex.core.level.proof import CONTEXT
from cartex.core.parsing.jsontext import JsonObject, dig

FEWEST_BYTES = 16 << 10
"""The standard's own floor, which hides who is being asked about."""
_MOST_BYTES, _GZIP = 4 << 20, 31
ISSUED = "cartex:issued"
"""How many places the issuer has given out."""


def has_type(document: object, name: str) -> bool:
    types = dig(document, "type")
    return name in types if isinstance(types, list) else types == name


def is_status_list(document: object) -> bool:
    return has_type(document, "BitstringStatusListCredential")


def bits_of(document: JsonObject) -> bytes:
    encoded = str(dig(document, "credentialSubject", "encodedList"))
    try:
        stream = zlib.decompressobj(_GZIP)
        bits = stream.decompress(base64.urlsafe_b64decode(encoded[1:] + "=="), _MOST_BYTES)
        is_whole = encoded.startswith("u") and stream.eof and len(bits) >= FEWEST_BYTES
    except (ValueError, zlib.error):
        is_whole = False
    if not is_whole or dig(document, "credentialSubject", "statusPurpose") != "revocation":
        raise Refused(error("level-invalid", "It is no revocation list of 16 KiB to 4 MiB."))
    return bits


def is_set(bits: bytes, index: int) -> bool:
    return bool(bits[index // 8] & (0x80 >> index % 8))


def with_bit(bits: bytes, index: int) -> bytes:
    changed = bytearray(bits)
    changed[index // 8] |= 0x80 >> index % 8
    return bytes(changed)


def status_list(url: str, issuer: str, bits: bytes, issued: int, when: str) -> JsonObject:
    encoded = base64.urlsafe_b64encode(zlib.compress(bits, wbits=_GZIP)).decode().rstrip("=")
    return {
        "@context": [CONTEXT],
        "id": url,
        "type": ["VerifiableCredential", "BitstringStatusListCredential"],
        "issuer": issuer,
        "validFrom": when,
        ISSUED: issued,
        "credentialSubject": {
            "id": f"{url}#list",
            "type": "BitstringStatusList",
            "statusPurpose": "revocation",
            "encodedList": f"u{encoded}",
        },
    }


def place_of(credential: JsonObject) -> tuple[str, int] | None:
    """(the list's URL, the credential's bit)."""
    entry = credential.get("credentialStatus")
    url, index = dig(entry, "statusListCredential"), str(dig(entry, "statusListIndex"))
    is_sound = (
        has_type(entry, "BitstringStatusListEntry") and dig(entry, "statusPurpose") == "revocation"
    )
    is_number = index.isascii() and index.isdigit() and len(index) < 10
    return (url, int(index)) if is_sound and is_number and isinstance(url, str) else None
