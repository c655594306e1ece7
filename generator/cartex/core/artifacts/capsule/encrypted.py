"""Define how a bundle carries another bundle that is encrypted in the age format.

The outer bundle is an ordinary one, so every version of Cartex can verify it. Its capsule names no
record, and its signature covers the ciphertext, which is in an extension. This module neither
encrypts nor decrypts, and touches no file or network.
"""

from typing import Annotated, Literal

from pydantic import Field

from cartex.core.oacs.hashes import seal_capsule
from cartex.core.oacs.records import CAPSULE, Record
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.core.parsing.models import NoNullModel

EXTENSION = "cartex.encrypted"
_ARMOR = (
    r"^-----BEGIN AGE ENCRYPTED FILE-----\n[A-Za-z0-9+/=\n]+-----END AGE ENCRYPTED FILE-----\n?$"
)


class EncryptedPayload(NoNullModel):
    """The extension that holds an encrypted bundle."""

    schema_version: Literal["cartex.encrypted/1"]
    age: Annotated[str, Field(pattern=_ARMOR)]
    """A signed bundle, encrypted as an age file in that format's ASCII armor."""


def payload_of(body: JsonObject) -> EncryptedPayload | None:
    """Return the encrypted part of a bundle's body, if it has one. Raise `Refused` if invalid."""
    extension = dig(body, "extensions", EXTENSION)
    return None if extension is None else EncryptedPayload.read(extension, EXTENSION)


def with_ciphertext(body: JsonObject, ciphertext: str) -> JsonObject:
    """Return a bundle's body with `ciphertext` as its encrypted part."""
    extension = {"schemaVersion": "cartex.encrypted/1", "age": ciphertext}
    return body | {"extensions": body.get("extensions", {}) | {EXTENSION: extension}}


def outer_capsule() -> Record:
    """Return the capsule of an outer bundle, which says only that the content is encrypted."""
    fields = {
        "id": "ctx_encrypted",
        "version": "0.1",
        "capsule_type": "context_capsule",
        "purpose": "Encrypted context. A recipient reads it with `cartex capsule render --key`.",
        "scope": [],
        "token_budget": 0,
        "permissions": {},
    }
    return Record(CAPSULE, seal_capsule(fields))
