"""Sign with an Ed25519 key that a running `ssh-agent` holds, so that Cartex never sees the key.

This module reads the environment variable SSH_AUTH_SOCK, and talks to the agent there. It sends two
requests of the agent protocol (draft-miller-ssh-agent): list the keys, and sign. It never adds or
removes a key.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase

from cartex.core.base.findings import Unreachable
from cartex.core.signing.keys import SSH_ED25519_PREFIX, PublicKey
from cartex.system import windows
from cartex.system.context import ed25519_verify

_LIST_KEYS, _KEY_LIST, _SIGN = b"\x0b", b"\x0c", b"\x0d"
_NO_FLAGS = bytes(4)
_MAX_REPLY_BYTES = 256 << 10  # OpenSSH has the same limit.
_SIGNATURE_BYTES = 64
_TIMEOUT_SECONDS = 120  # The agent may ask its user to confirm.
_WINDOWS_PIPE = r"\\.\pipe\openssh-ssh-agent"


@dataclass(frozen=True, slots=True)
class AgentKey:
    """A `Signer` whose private key is in an agent.

    Each signature has a connection of its own, so worker processes and threads can share this.
    """

    public: PublicKey
    address: str

    def sign(self, message: bytes) -> bytes:
        """Return the agent's signature of `message`, once it has been checked."""
        key = _with_length(SSH_ED25519_PREFIX + self.public.raw)
        reply = _ask(self.address, _SIGN + key + _with_length(message) + _NO_FLAGS)
        signature = reply[-_SIGNATURE_BYTES:]
        if not ed25519_verify(self.public.raw, message, signature):
            raise Unreachable(
                f"ssh-agent did not sign with {self.public.keyid}. It may be locked, or a "
                "confirmation was declined, or the key was added for certain hosts only."
            )
        return signature


def find_in_agent(public: PublicKey) -> AgentKey:
    """Return a signer for this key. Raise `Unreachable`, with the reason, if no agent offers it."""
    address = _WINDOWS_PIPE if windows.IS_WINDOWS else os.environ.get("SSH_AUTH_SOCK")
    if not address:
        raise Unreachable("No ssh-agent is running: SSH_AUTH_SOCK is not set.")
    reply = _ask(address, _LIST_KEYS)
    if not reply.startswith(_KEY_LIST) or SSH_ED25519_PREFIX + public.raw not in reply:
        raise Unreachable("ssh-agent doesn't hold this key, or is locked. Add it with `ssh-add`.")
    return AgentKey(public, address)


def _with_length(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data


@contextmanager
def _connect(address: str) -> Iterator[BufferedIOBase]:
    if windows.IS_WINDOWS:
        with open(address, "r+b") as pipe:
            yield pipe
        return
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_TIMEOUT_SECONDS)
        connection.connect(address)
        with connection.makefile("rwb") as stream:
            yield stream


def _ask(address: str, request: bytes) -> bytes:
    """Send one request to the agent, and return its reply."""
    try:
        with _connect(address) as stream:
            stream.write(_with_length(request))
            stream.flush()
            return stream.read(min(int.from_bytes(stream.read(4)), _MAX_REPLY_BYTES))
    except OSError as problem:
        reason = problem.strerror or problem
        raise Unreachable(
            f"Can't reach ssh-agent at {address} (SSH_AUTH_SOCK): {reason}."
        ) from None
