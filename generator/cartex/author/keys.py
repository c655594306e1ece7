"""Make Ed25519 private keys, and load the one to sign with.

This module reads key files and the environment variables CARTEX_KEY, CARTEX_KEY_PASSPHRASE and CI.
It may ask ssh-agent for a key, and the user for a passphrase if there is a terminal. It writes new
key files, including the user's default key in their config folder, and never replaces one.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from getpass import getpass
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from cartex.author.key_formats import KeyFile, PassphraseNeeded
from cartex.core.base.findings import Refused, Unreachable, UsageError
from cartex.core.signing.keys import PublicKey, Signer
from cartex.system.files import already_there, read_input, write_file, write_new
from cartex.system.folders import own_key_path
from cartex.system.ssh_agent import find_in_agent

PASSPHRASE_VARIABLE = "CARTEX_KEY_PASSPHRASE"


class PrivateKey:
    """An Ed25519 private key. With no argument, a new random key is made in memory."""

    def __init__(self, key: Ed25519PrivateKey | None = None) -> None:
        self._key = key or Ed25519PrivateKey.generate()

    @classmethod
    def from_pem(cls, pem: bytes, origin: str) -> "PrivateKey":
        """Load an unencrypted Ed25519 key, or raise `UsageError`.

        `origin` names the file or variable that the text came from, for the message.
        """
        return cls(KeyFile.parse(pem, origin).unlock())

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

    def encrypted(self, passphrase: bytes) -> bytes:
        """Return the private key in OpenSSH's format, encrypted with `passphrase`.

        `ssh-add` reads that format, and its bcrypt slows guessing far more than PKCS #8's default.
        """
        encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH
        encryption = serialization.BestAvailableEncryption(passphrase)
        return self._key.private_bytes(encoding, form, encryption)

    def sign(self, message: bytes) -> bytes:
        """Return the Ed25519 signature of `message`."""
        return self._key.sign(message)


def public_path(path: Path) -> Path:
    """Return the path of the public key that belongs to the private key at `path`."""
    return path.with_suffix(".pub")


def generate(path: Path, *, with_passphrase: bool = False) -> PrivateKey:
    """Write a new private key that only its owner can read, and its public key beside it.

    Raise `Refused` if either file exists.
    """
    if not path.name or path.suffix.lower() == ".pub":
        raise UsageError("Name the private key, such as KEY.pem. Its public half becomes KEY.pub.")
    for target in (path, public_path(path)):
        if os.path.lexists(target):
            raise already_there(target)
    key = PrivateKey()
    write_new(path, key.encrypted(_new_passphrase(path)) if with_passphrase else key.pem, 0o600)
    write_file(public_path(path), key.public.pem.encode())
    return key


def _passphrase(prompt: str) -> bytes | None:
    """Return the passphrase from the environment, or else from the terminal, or else None."""
    passphrase = os.environ.get(PASSPHRASE_VARIABLE)
    if not passphrase and sys.stdin and sys.stdin.isatty():
        with suppress(EOFError):
            passphrase = getpass(prompt)
    return os.fsencode(passphrase) if passphrase else None


def _new_passphrase(path: Path) -> bytes:
    passphrase = _passphrase(f"New passphrase for {path}: ")
    if passphrase is None:
        raise UsageError(f"Type a passphrase at a terminal, or put it in {PASSPHRASE_VARIABLE}.")
    if passphrase != _passphrase("The same passphrase again: "):
        raise UsageError("The two passphrases differ, so no key was made.")
    return passphrase


def load_key(data: bytes, origin: str) -> Signer:
    """Return a signer for the content of a key file, or raise `UsageError` with the reason.

    A public key signs through ssh-agent. So does an encrypted OpenSSH key that the agent holds, and
    only otherwise is its passphrase needed. `origin` names the file or variable, for messages.
    """
    file = KeyFile.parse(data, origin)
    if file.private:
        with suppress(PassphraseNeeded):
            return PrivateKey(file.unlock())
    why_no_agent = ""
    if file.public:
        try:
            return find_in_agent(file.public)
        except Unreachable as problem:
            why_no_agent = f" {problem}"
    if not file.private:
        raise UsageError(
            f"{origin} holds a public key, which can sign only through ssh-agent.{why_no_agent} "
            "Otherwise give the private key."
        )
    return PrivateKey(file.unlock(require_passphrase(origin, why_no_agent)))


def require_passphrase(origin: str, advice: str = "") -> bytes:
    """Return the passphrase of the key from `origin`, or raise `UsageError`, ending in `advice`."""
    if passphrase := _passphrase(f"Passphrase for {origin}: "):
        return passphrase
    raise UsageError(
        f"{origin} is encrypted. Type its passphrase at a terminal, or put it in "
        f"{PASSPHRASE_VARIABLE}.{advice}"
    )


def existing_key(path: Path | None, expected: PublicKey) -> Signer | None:
    """Return a key for a command that can do without one, or None. It never makes a key.

    A key in `path` or CARTEX_KEY is always returned. The user's default key is returned only if its
    public key is `expected`.
    """
    if path or "CARTEX_KEY" in os.environ:
        return signing_key(path, print)
    with suppress(OSError, UsageError):  # Ask for no passphrase if the key is another one.
        own_public = public_path(own_key_path())
        if KeyFile.parse(own_public.read_bytes(), str(own_public)).public != expected:
            return None
    own = signing_key(own_key_path(), print) if own_key_path().exists() else None
    return own if own and own.public == expected else None


def signing_key(path: Path | None, notify: Callable[[str], None]) -> Signer:
    """Return the key in `path`, or else the one in CARTEX_KEY, or else the user's default key.

    The default key is made on first use, and `notify` is called with a message that says so. In CI
    it would be lost with the job, so `UsageError` is raised instead.
    """
    if path is None:
        if (pem := os.environ.get("CARTEX_KEY")) is not None:
            if not pem.strip():
                raise UsageError("CARTEX_KEY is set, but empty. In CI, is the secret missing?")
            return load_key(os.fsencode(pem), "CARTEX_KEY")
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
    return load_key(read_input(path), str(path))
