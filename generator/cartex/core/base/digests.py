"""Compute SHA-256 hashes, as plain hex or as a digest, which is hex after `sha256:`."""

import hashlib

PREFIX = "sha256:"


def sha256_hex(data: bytes) -> str:
    """Return the hash as 64 lowercase hex digits, with no prefix."""
    return hashlib.sha256(data).hexdigest()


def digest_of(data: bytes) -> str:
    """Return the hash in the form `sha256:HEX`."""
    return PREFIX + sha256_hex(data)


def bare(digest: str) -> str:
    """Return the hex digits of a digest, without the `sha256:` prefix."""
    return digest.removeprefix(PREFIX)
