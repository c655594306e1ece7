"""Read an Ed25519 key as OpenSSL or OpenSSH writes it, or say why a file can't be used as one.

This module is given a key file's bytes, and does no I/O. No message quotes a key or a passphrase.
"""

import base64
import re
from contextlib import suppress
from dataclasses import dataclass

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from cartex.core.base.findings import Refused, UsageError
from cartex.core.parsing.text import decode
from cartex.core.signing.keys import SSH_ED25519_PREFIX, PublicKey

_MAKE_ONE = "`cartex keygen` makes an Ed25519 key, and so does `ssh-keygen -t ed25519`."
_PRIVATE_BLOCK = re.compile(
    r"-----BEGIN (?P<label>[A-Z ]{0,20}PRIVATE KEY)-----(?P<body>[A-Za-z0-9+/=\s]*+)"
    r"-----END (?P=label)-----"
)
_OPENSSH = "OPENSSH PRIVATE KEY"
_DER_START = re.compile(rb"\x30[\x2a-\x83].{0,3}[\x02\x30]", re.DOTALL)
_UNUSABLE = {
    rb"ENCRYPTED (SIGSTORE|COSIGN) PRIVATE KEY": (
        f"a key in Sigstore's own encrypted format, which only cosign reads. {_MAKE_ONE}"
    ),
    rb"PuTTY-User-Key-File": (
        "a key in PuTTY's format. Convert it with `puttygen KEY.ppk -O private-openssh -o KEY`."
    ),
    rb"BEGIN PGP ": f"an OpenPGP key. {_MAKE_ONE}",
    rb"AGE-SECRET-KEY-": f"an age key, which can decrypt but not sign. {_MAKE_ONE}",
    rb"BEGIN CERTIFICATE": "a certificate, not a private key. Give the key that it was issued for.",
    rb"sk-(ssh|ecdsa)-[a-z0-9-]{1,20}@openssh": (
        f"a key for a FIDO security key, whose signatures are not plain Ed25519. {_MAKE_ONE}"
    ),
    rb"BEGIN RSA |ssh-rsa": f"an RSA key, not an Ed25519 key. {_MAKE_ONE}",
    rb"BEGIN EC |ecdsa-sha2-": f"an ECDSA key, not an Ed25519 key. {_MAKE_ONE}",
    rb"BEGIN DSA |ssh-dss": f"a DSA key, not an Ed25519 key. {_MAKE_ONE}",
}
"""Each pattern recognises a file that can't sign. Its text says what that is, and what to do."""


class PassphraseNeeded(UsageError):
    """The key is encrypted, and no passphrase was given."""


@dataclass(frozen=True, slots=True)
class KeyFile:
    """A key file whose form has been recognised, but which has not been decrypted."""

    origin: str
    """The file or variable that it came from, for messages."""
    public: PublicKey | None = None
    """The public key, if the file has it in the clear, as OpenSSH's files do."""
    private: bytes | None = None
    """The private key, as PKCS #8 DER or as OpenSSH text. A public key's file has none."""

    @classmethod
    def parse(cls, data: bytes, origin: str) -> "KeyFile":
        """Recognise the file's form. Raise `UsageError` if it can't be an Ed25519 key."""
        if _DER_START.match(data):
            return cls(origin, private=data)
        try:
            # CI settings often hold a key on one line, with \n spelled out or turned into spaces.
            text = decode(data).replace("\\r", "").replace("\\n", "\n")
        except Refused as refusal:
            raise UsageError(str(refusal.within(origin))) from None
        block = _PRIVATE_BLOCK.search(text)
        if block and block["label"] in (_OPENSSH, "PRIVATE KEY", "ENCRYPTED PRIVATE KEY"):
            with suppress(ValueError):
                return cls._from_block(block["label"], "".join(block["body"].split()), origin)
        _refuse_unusable(text.encode(), origin)
        if "PRIVATE KEY" in text:
            raise _damaged(origin)
        with suppress(Refused):
            return cls(origin, PublicKey.from_text(text))
        content = "a public key" if "PUBLIC KEY" in text else "no PEM or OpenSSH private key"
        raise UsageError(f"{origin} holds {content}. {_MAKE_ONE}")

    @classmethod
    def _from_block(cls, label: str, body: str, origin: str) -> "KeyFile":
        content = base64.b64decode(body)
        if label != _OPENSSH:
            return cls(origin, private=content)
        _, is_ed25519, rest = content.partition(SSH_ED25519_PREFIX)
        if not is_ed25519:
            _refuse_unusable(content, origin)
        if len(rest) < 32:
            raise _damaged(origin)
        text = f"-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"
        return cls(origin, PublicKey(rest[:32]), text.encode())

    def unlock(self, passphrase: bytes | None = None) -> Ed25519PrivateKey:
        """Return the private key. Raise `PassphraseNeeded`, or `UsageError` for any other cause."""
        if self.private is None:
            raise UsageError(f"{self.origin} holds a public key. Give the private one.")
        is_openssh = self.public is not None
        load = (
            serialization.load_ssh_private_key if is_openssh else serialization.load_der_private_key
        )
        try:
            key = load(self.private, passphrase)
        except TypeError:
            raise PassphraseNeeded(f"{self.origin} is encrypted with a passphrase.") from None
        except UnsupportedAlgorithm:
            raise UsageError(
                f"{self.origin} uses a cipher or key type that Cartex can't read. "
                f"If it is an OpenSSH Ed25519 key, add it to ssh-agent. {_MAKE_ONE}"
            ) from None
        except ValueError:
            if passphrase:
                raise UsageError(f"The passphrase for {self.origin} is wrong.") from None
            raise _damaged(self.origin) from None
        if not isinstance(key, Ed25519PrivateKey):
            kind = type(key).__name__.removesuffix("PrivateKey")
            raise UsageError(f"{self.origin} is not an Ed25519 key, but {kind}. {_MAKE_ONE}")
        return key


def _refuse_unusable(content: bytes, origin: str) -> None:
    for mark, description in _UNUSABLE.items():
        if re.search(mark, content):
            raise UsageError(f"{origin} holds {description}")


def _damaged(origin: str) -> UsageError:
    return UsageError(f"{origin} holds no complete private key. Copy the whole key again.")
