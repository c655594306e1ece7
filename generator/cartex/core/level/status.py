"""Build and parse status lists, in which an issuer marks the credentials that it has revoked.

The format is the W3C Bitstring Status List: a JSON document that holds a gzipped string of bits.
Each credential names a list by URL and one bit in it, and is revoked if that bit is set. Nothing
here fetches that URL or touches a file. The module `proof` signs a list and checks its signature.
"""

import base64
import zlib
from typing import NamedTuple

from cartex.core.base.findings import Refused, error
from cartex.core.level.proof import CREDENTIAL_CONTEXT
from cartex.core.parsing.jsontext import JsonObject, dig

MIN_LIST_BYTES = 16 << 10
"""The standard's minimum size. Fetching a list this long doesn't reveal which bit is wanted."""
ISSUED_COUNT_KEY = "cartex:issued"
"""The key under which Cartex's own lists record how many bits have been assigned to credentials."""

_MAX_LIST_BYTES = 4 << 20
_MAX_INDEX_DIGITS = 9
_GZIP_WBITS = 31  # This value of zlib's `wbits` selects the gzip format.


class RevocationBit(NamedTuple):
    """The bit that says whether one credential is revoked."""

    list_url: str
    bit_index: int


def has_type(document: object, name: str) -> bool:
    """Return whether the document's `type` is `name`, or is a list that includes it."""
    types = dig(document, "type")
    return name in types if isinstance(types, list) else types == name


def is_status_list(document: object) -> bool:
    """Return whether a JSON value says that it is a status list. Nothing else is checked."""
    return has_type(document, "BitstringStatusListCredential")


def bits_of(document: JsonObject) -> bytes:
    """Return the decompressed bits of a status list.

    Raise `Refused` if they are damaged, too few or too many, or if the list isn't for revocation.
    """
    encoded = str(dig(document, "credentialSubject", "encodedList"))
    try:
        # The multibase prefix "u" says that base64url follows, without padding.
        compressed = base64.urlsafe_b64decode(encoded[1:] + "==")
        stream = zlib.decompressobj(_GZIP_WBITS)
        bits = stream.decompress(compressed, _MAX_LIST_BYTES)
        is_valid = encoded.startswith("u") and stream.eof and len(bits) >= MIN_LIST_BYTES
    except (ValueError, zlib.error):
        is_valid = False
    if not is_valid or dig(document, "credentialSubject", "statusPurpose") != "revocation":
        message = (
            "The status list is not valid. Its statusPurpose must be 'revocation', and its "
            "encodedList must decompress to between 16 KiB and 4 MiB."
        )
        raise Refused(error("level-invalid", message))
    return bits


def is_set(bits: bytes, index: int) -> bool:
    """Return whether a bit is set. Bit 0 is the most significant bit of the first byte."""
    return bool(bits[index // 8] & (0x80 >> index % 8))


def with_bit(bits: bytes, index: int) -> bytes:
    """Return a copy of `bits` in which the bit at `index` is set."""
    changed = bytearray(bits)
    changed[index // 8] |= 0x80 >> index % 8
    return bytes(changed)


def status_list(url: str, issuer: str, bits: bytes, issued: int, when: str) -> JsonObject:
    """Return an unsigned status list, valid from `when`, in which `issued` bits are assigned."""
    compressed = zlib.compress(bits, wbits=_GZIP_WBITS)
    encoded = base64.urlsafe_b64encode(compressed).decode().rstrip("=")
    return {
        "@context": [CREDENTIAL_CONTEXT],
        "id": url,
        "type": ["VerifiableCredential", "BitstringStatusListCredential"],
        "issuer": issuer,
        "validFrom": when,
        ISSUED_COUNT_KEY: issued,
        "credentialSubject": {
            "id": f"{url}#list",
            "type": "BitstringStatusList",
            "statusPurpose": "revocation",
            "encodedList": f"u{encoded}",
        },
    }


def revocation_bit_of(credential: JsonObject) -> RevocationBit | None:
    """Return the list and bit that can revoke a credential, or None if it names no valid ones."""
    entry = credential.get("credentialStatus")
    url, index = dig(entry, "statusListCredential"), str(dig(entry, "statusListIndex"))
    is_for_revocation = (
        has_type(entry, "BitstringStatusListEntry") and dig(entry, "statusPurpose") == "revocation"
    )
    is_number = index.isascii() and index.isdigit() and len(index) <= _MAX_INDEX_DIGITS
    if is_for_revocation and is_number and isinstance(url, str):
        return RevocationBit(url, int(index))
    return None
