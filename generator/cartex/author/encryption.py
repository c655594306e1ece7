"""Encrypt and decrypt in the age format, with age, OpenSSH or Cartex keys.

The `pyrage` library does the cryptography, in memory. A Cartex key is an Ed25519 key, which age
takes as an `ssh-ed25519` key. This module reads key files, and may ask for a passphrase as `keys`
does. It writes nothing, and no message quotes a key.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyrage
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from cartex.author.key_formats import KeyFile, PassphraseNeeded
from cartex.author.keys import require_passphrase
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.base.limits import LIMITS
from cartex.core.parsing.text import decode, decode_any
from cartex.core.signing.keys import PublicKey
from cartex.system.files import read_input

_AGE_IDENTITY = re.compile(r"^AGE-SECRET-KEY-1\w+", re.MULTILINE)
_RECIPIENT_STARTS = ("age1", "ssh-ed25519 ", "ssh-rsa ")


def encrypt(plaintext: bytes, recipients: Iterable[str]) -> str:
    """Return an age file, in ASCII armor, that each of the `recipients` can decrypt.

    A recipient is the path of a file of public keys, or an age or OpenSSH public key itself. Raise
    `UsageError` if one is anything else.
    """
    keys = [key for recipient in recipients for key in _recipient_keys(recipient)]
    LIMITS.enforce("capsule_recipients", len(keys), "The number of recipients")
    try:
        armored: bytes = pyrage.encrypt(plaintext, keys, armored=True)
    except pyrage.EncryptError as problem:
        raise UsageError(f"Can't encrypt to these recipients: {problem}") from None
    return armored.decode().replace("\r\n", "\n")


def decrypt(ciphertext: str, key: Path) -> bytes:
    """Return what an age file holds. Raise `Refused` unless the private key in `key` opens it."""
    identities = _identities(read_input(key), str(key))
    try:
        plaintext: bytes = pyrage.decrypt(ciphertext.encode(), identities)
    except (pyrage.DecryptError, OSError) as problem:
        message = (
            f"The key {key} can't decrypt this capsule ({str(problem).rstrip('.')}). "
            "Use a key that it was encrypted to, or ask its sender to add yours."
        )
        raise Refused(error("not-a-recipient", message)) from None
    return plaintext


def _recipient_keys(recipient: str) -> list[Any]:
    """Return pyrage's recipient for each key. A file has one PEM key, or a key on each line."""
    if _AGE_IDENTITY.match(recipient) or "PRIVATE KEY" in recipient:
        raise UsageError("--to was given a private key. Give the recipient's public key.")
    is_key = re.fullmatch(r"age1[a-z0-9]{50,}|ssh-\w+ AAAA.*", recipient)
    try:
        text = recipient if is_key else decode(read_input(Path(recipient)))
        if _AGE_IDENTITY.search(text) or "PRIVATE KEY" in text:
            raise UsageError(f"{recipient} holds a private key. Give the recipient's public key.")
        if "BEGIN PUBLIC KEY" in text:
            text = _openssh_line(PublicKey.from_text(text))
    except Refused as refusal:
        raise UsageError(str(refusal.within(recipient))) from None
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    if not lines or not all(line.startswith(_RECIPIENT_STARTS) for line in lines):
        raise UsageError(
            f"{recipient} is not a list of public keys from `cartex keygen`, age or OpenSSH "
            "(Ed25519 or RSA)."
        )
    try:
        return [
            (pyrage.x25519 if line.startswith("age1") else pyrage.ssh).Recipient.from_str(line)
            for line in lines
        ]
    except pyrage.RecipientError as problem:
        raise UsageError(f"{recipient} holds a key that age can't use: {problem}.") from None


def _openssh_line(key: PublicKey) -> str:
    encoding, form = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    return Ed25519PublicKey.from_public_bytes(key.raw).public_bytes(encoding, form).decode()


def _identities(data: bytes, origin: str) -> list[Any]:
    """Return pyrage's identity for each private key in a file, or raise `UsageError`."""
    text = "\n".join(decode_any(data).splitlines())
    try:
        if age_keys := _AGE_IDENTITY.findall(text):
            return [pyrage.x25519.Identity.from_str(key) for key in age_keys]
        try:
            key = _private_key(data, text, origin, None)
        except PassphraseNeeded:
            key = _private_key(data, text, origin, require_passphrase(origin))
        encoding, form = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH
        openssh = key.private_bytes(encoding, form, serialization.NoEncryption())
        return [pyrage.ssh.Identity.from_buffer(openssh)]
    except pyrage.IdentityError:
        raise UsageError(f"{origin} holds no complete age, Ed25519 or RSA private key.") from None


def _private_key(data: bytes, text: str, origin: str, passphrase: bytes | None) -> Any:
    """Load a signing key as signing does, and an OpenSSH key of any type, since age takes RSA too."""
    if "BEGIN OPENSSH PRIVATE KEY" in text:
        load: Any = serialization.load_ssh_private_key
    elif "BEGIN RSA PRIVATE KEY" in text:
        load = serialization.load_pem_private_key
    else:
        return KeyFile.parse(data, origin).unlock(passphrase)
    try:
        return load(text.encode(), passphrase)
    except TypeError:
        raise PassphraseNeeded(f"{origin} is encrypted with a passphrase.") from None
    except (ValueError, UnsupportedAlgorithm):
        cause = "The passphrase is wrong" if passphrase else "It is damaged, or of an unknown type"
        raise UsageError(f"Can't read the key {origin}. {cause}.") from None
