"""Make Ed25519 private keys, and load the one to sign with.

This module reads key files and the environment variables CARTEX_KEY and CI. It writes new key
files, including the user's default key in their config folder, and never replaces one.
"""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from cartex.core.base.findings import Refused, UsageError
from cartex.core.parsing.text import decode
from cartex.core.signing.keys import PublicKey
from cartex.system.files import already_there, read_input, write_file, write_new
from cartex.system.folders import own_key_path


class PrivateKey:
    """An Ed25519 private key. With no argument, a new random key is made in memory."""

    def __init__(self, key: Ed25519PrivateKey | None = None) -> None:
        self._key = key or Ed25519PrivateKey.generate()

    @classmethod
    def from_pem(cls, pem: bytes, origin: str) -> "PrivateKey":
        """Load an unencrypted Ed25519 key from PEM text, or raise `UsageError`.

        `origin` names the file or variable that the text came from, for the message.
        """
        try:
            # CI settings often hold a key on one line, with \n spelled out.
            text = decode(pem).replace("\\n", "\n").strip()
            key = serialization.load_pem_private_key(text.encode(), password=None)
        except Refused as refusal:
            raise UsageError(str(refusal.within(origin))) from None
        except TypeError:
            raise UsageError(
                f"{origin} is encrypted. Cartex needs a key with no passphrase."
            ) from None
        except (ValueError, UnsupportedAlgorithm):
            content = "a public key" if "PUBLIC KEY" in text else "no PEM private key"
            raise UsageError(
                f"{origin} holds {content}. `cartex keygen` makes a private one."
            ) from None
        if not isinstance(key, Ed25519PrivateKey):
            raise UsageError(f"{origin} is not an Ed25519 key. `cartex keygen` makes one.")
        return cls(key)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the key as PEM text, so that it can be sent to a worker process."""
        return PrivateKey.from_pem, (self.pem, "The signing key")

    @cached_property
    def public(self) -> PublicKey:
        """Return the matching public key."""
        return PublicKey(self._key.public_key().public_bytes_raw())

    @property
    def pem(self) -> bytes:
        """Return the private key as unencrypted PKCS #8 PEM text."""
        encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        return self._key.private_bytes(encoding, form, serialization.NoEncryption())

    def sign(self, message: bytes) -> bytes:
        """Return the Ed25519 signature of `message`."""
        return self._key.sign(message)


def public_path(path: Path) -> Path:
    """Return the path of the public key that belongs to the private key at `path`."""
    return path.with_suffix(".pub")


def generate(path: Path) -> PrivateKey:
    """Write a new private key that only its owner can read, and its public key beside it.

    Raise `Refused` if either file exists.
    """
    if not path.name or path.suffix.lower() == ".pub":
        raise UsageError("Name the private key, such as KEY.pem. Its public half becomes KEY.pub.")
    for target in (path, public_path(path)):
        if os.path.lexists(target):
            raise already_there(target)
    key = PrivateKey()
    write_new(path, key.pem, 0o600)
    write_file(public_path(path), key.public.pem.encode())
    return key


def existing_key(path: Path | None, expected: PublicKey) -> PrivateKey | None:
    """Return a key for a command that can do without one, or None. It never makes a key.

    A key in `path` or CARTEX_KEY is always returned. The user's default key is returned only if its
    public key is `expected`.
    """
    if path or "CARTEX_KEY" in os.environ:
        return signing_key(path, print)
    own = signing_key(own_key_path(), print) if own_key_path().exists() else None
    return own if own and own.public == expected else None


def signing_key(path: Path | None, notify: Callable[[str], None]) -> PrivateKey:
    """Return the key in `path`, or else the one in CARTEX_KEY, or else the user's default key.

    The default key is made on first use, and `notify` is called with a message that says so. In CI
    it would be lost with the job, so `UsageError` is raised instead.
    """
    if path is None:
        if (pem := os.environ.get("CARTEX_KEY")) is not None:
            if not pem.strip():
                raise UsageError("CARTEX_KEY is set, but empty. In CI, is the secret missing?")
            return PrivateKey.from_pem(os.fsencode(pem), "CARTEX_KEY")
        path = own_key_path()
        if not path.exists():
            if os.environ.get("CI"):
                raise UsageError(
                    "There is no signing key, and a new one would be lost when this CI job ends. "
                    "Put a key's PEM text in CARTEX_KEY, or pass --key."
                )
            try:
                keyid = generate(path).public.keyid
                notify(f"Made your signing key {path} ({keyid}). Back it up: it is your identity.")
            except Refused:
                if not path.exists():  # Otherwise another run made it first.
                    raise
    return PrivateKey.from_pem(read_input(path), str(path))
