"""Ed25519 public keys. The arithmetic is passed in; what counts as a key is decided here."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Refused, error

Ed25519Verify = Callable[[bytes, bytes, bytes], bool]
"""(raw public key, message, signature) -> whether the signature holds."""

_SPKI_PREFIX = bytes.fromhex("302a300506032b6570032100")
_PEM = re.compile(r"\s*-----BEGIN PUBLIC KEY-----([A-Za-z0-9+/=\s]+)-----END PUBLIC KEY-----\s*")

_P = 2**255 - 19
_ORDER_8_Y = 0x7A03AC9277FDC74EC6CC392CFA53202A0F67100D760B3CBA4FD84D3D706A17C7
_SMALL_ORDER_Y = frozenset({0, 1, _P - 1, _ORDER_8_Y, _P - _ORDER_8_Y})


def is_weak_point(encoded: bytes) -> bool:
    """Whether 32 bytes name a small-order point, or name a point in a non-canonical way.

    Under such a key, one signature holds for many messages. Libraries disagree on them, so they
    are refused here, where the CLI and the browser share the answer.
    """
    y = int.from_bytes(encoded, "little") & (2**255 - 1)
    return y >= _P or y in _SMALL_ORDER_Y


@dataclass(frozen=True, slots=True)
class PublicKey:
    raw: bytes

    @classmethod
    def from_pem(cls, pem: object, where: str = "") -> "PublicKey":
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

    @property
    def keyid(self) -> str:
        """Always derived from the key (ACX 4.2), never taken from a file."""
        return "ed25519:" + sha256_hex(_SPKI_PREFIX + self.raw)

    @property
    def pem(self) -> str:
        body = base64.b64encode(_SPKI_PREFIX + self.raw).decode()
        return f"-----BEGIN PUBLIC KEY-----\n{body}\n-----END PUBLIC KEY-----\n"


class Signer(Protocol):
    """Holds a private key somewhere, and signs with it."""

    @property
    def public(self) -> PublicKey: ...

    def sign(self, message: bytes) -> bytes: ...
