"""SHA-256 in the two spellings that the formats use."""

import hashlib

PREFIX = "sha256:"


def sha256_hex(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_of(data: bytes) -> str:
    return PREFIX + sha256_hex(data)


def bare(digest: str) -> str:
    return digest.removeprefix(PREFIX)
