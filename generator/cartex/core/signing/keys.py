"""Read, write and identify Ed25519 public keys, and refuse the ones that allow forgery.

This module does no signature arithmetic and holds no private key. It defines the two interfaces,
`Ed25519Verify` and `Signer`, through which callers supply those.
"""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Refused, error

Ed25519Verify = Callable[[bytes, bytes, bytes], bool]
"""Takes a raw public key, a message and a signature, and returns whether the signature is valid."""

# In DER form (SubjectPublicKeyInfo), an Ed25519 key is these bytes and then its own 32.
_SPKI_PREFIX = bytes.fromhex("302a300506032b6570032100")
_PEM = re.compile(r"\s*-----BEGIN PUBLIC KEY-----([A-Za-z0-9+/=\s]+)-----END PUBLIC KEY-----\s*")
SSH_ED25519_PREFIX = b"\0\0\0\x0bssh-ed25519\0\0\0\x20"
"""In SSH's binary form, an Ed25519 key is these bytes and then its own 32 (RFC 8709)."""
_SSH_LINE = re.compile(r"(?<!\S)ssh-ed25519[ \t]+(AAAAC3NzaC1lZDI1NTE5AAAAI[A-P][A-Za-z0-9+/]{42})")
_PEM_BLOCK = re.compile(r"-----BEGIN PUBLIC KEY-----[A-Za-z0-9+/=\s]++-----END PUBLIC KEY-----")

_FIELD_PRIME = 2**255 - 19
# The eight points of small order on the curve have only five y coordinates between them.
_ORDER_8_Y = 0x7A03AC9277FDC74EC6CC392CFA53202A0F67100D760B3CBA4FD84D3D706A17C7
_SMALL_ORDER_Y = frozenset({0, 1, _FIELD_PRIME - 1, _ORDER_8_Y, _FIELD_PRIME - _ORDER_8_Y})


def is_weak_point(encoded: bytes) -> bool:
    """Return whether 32 bytes encode a small-order point, or are a non-canonical encoding.

    Under such a key, one signature is valid for many messages. Libraries disagree on whether to
    accept them, so they are refused here, in code that the command line and the browser share.
    """
    y = int.from_bytes(encoded, "little") & (2**255 - 1)
    return y >= _FIELD_PRIME or y in _SMALL_ORDER_Y


@dataclass(frozen=True, slots=True)
class PublicKey:
    """An Ed25519 public key, held as its 32 raw bytes."""

    raw: bytes

    @classmethod
    def from_pem(cls, pem: object, where: str = "") -> "PublicKey":
        """Parse a PEM public key. Raise `Refused` if it is anything else, or is weak."""
        match = _PEM.fullmatch(pem) if isinstance(pem, str) else None
        try:
            der = base64.b64decode("".join(match[1].split()), validate=True) if match else b""
        except ValueError:
            der = b""
        raw = der.removeprefix(_SPKI_PREFIX)
        if len(raw) != 32 or raw == der:
            message = "This is not an Ed25519 public key in PEM form (BEGIN PUBLIC KEY)."
            if "PRIVATE KEY" in str(pem):
                message = "This is a private key. Give the public key, the .pub file beside it."
            raise Refused(error("key-invalid", message, where))
        if is_weak_point(raw):
            message = "The key is a small-order point, for which anyone can forge signatures."
            raise Refused(error("key-weak", message, where))
        return cls(raw)

    @classmethod
    def from_text(cls, text: str) -> "PublicKey":
        """Parse a user's public key file, which holds one key as PEM or as an OpenSSH line.

        Other text may surround the key. Keys inside signed documents are read with `from_pem`.
        """
        pems = _PEM_BLOCK.findall(text)
        pems += [cls(base64.b64decode(key)[-32:]).pem for key in _SSH_LINE.findall(text)]
        if len(pems) > 1:
            message = f"This holds {len(pems)} public keys. Put each in a file of its own."
            raise Refused(error("key-invalid", message))
        if not pems and (other := re.match(r"(ssh|ecdsa|sk)-[\w@.-]{1,40}(?= AAAA)", text)):
            message = f"This OpenSSH key of type {other[0]} is not a complete, plain Ed25519 key."
            raise Refused(error("key-invalid", message))
        return cls.from_pem(pems[0] if pems else text)

    @property
    def keyid(self) -> str:
        """Return the key's id, which is computed from the key and never read (ACX 4.2)."""
        return "ed25519:" + sha256_hex(_SPKI_PREFIX + self.raw)

    @property
    def pem(self) -> str:
        """Return the key as PEM text, as a `.pub` file holds it."""
        body = base64.b64encode(_SPKI_PREFIX + self.raw).decode()
        return f"-----BEGIN PUBLIC KEY-----\n{body}\n-----END PUBLIC KEY-----\n"


class Signer(Protocol):
    """An object that can sign with a private key, wherever that key is kept."""

    @property
    def public(self) -> PublicKey:
        """Return the public key that verifies this signer's signatures."""

    def sign(self, message: bytes) -> bytes:
        """Return the 64-byte Ed25519 signature of `message`."""
