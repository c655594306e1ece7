"""Read a signature in the OpenSSF model-signing format, which NVIDIA uses for skill folders.

The signature is a Sigstore bundle: a chain of certificates, and a DSSE envelope whose statement
lists the digest of each file. This module parses both, and does no I/O. It checks no signature or
certificate, which is left to `cartex.system.signed_folder`.
"""

import hashlib
from typing import Annotated, Literal

from pydantic import Base64Bytes, ConfigDict, Field

from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.base.limits import Limits
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, Model, Some, repeated
from cartex.core.signing.dsse import Tampered

SIGNATURE_FILES = ("skill.oms.sig", "model.sig")
"""The names that a signature has in the folder that it covers. The first that exists counts."""
_GIT_PATHS = (".git", ".gitattributes", ".github", ".gitignore")
"""The format leaves these out of a signature unless the signer lists them."""

_Base64 = Annotated[Base64Bytes, Field(strict=False)]
_Hex = Annotated[str, Field(pattern="^([0-9a-f]{2})+$")]
_HashName = Literal["sha256", "blake2b"]


class _BundlePart(CamelModel):
    model_config = ConfigDict(extra="ignore")


class _Certificate(_BundlePart):
    raw_bytes: _Base64


class _Chain(_BundlePart):
    certificates: Annotated[list[_Certificate], Field(min_length=1, max_length=10)]


class _Material(_BundlePart):
    chain: _Chain | None = Field(None, alias="x509CertificateChain")


class _EnvelopeSignature(_BundlePart):
    sig: _Base64


class _Envelope(_BundlePart):
    payload: _Base64
    payload_type: Literal["application/vnd.in-toto+json"]
    signatures: Annotated[list[_EnvelopeSignature], Field(min_length=1, max_length=1)]


class SignatureBundle(_BundlePart):
    """The content of a signature file. Nothing in it has been verified."""

    media_type: Annotated[str, Field(pattern=r"^application/vnd\.dev\.sigstore\.bundle")]
    verification_material: _Material
    dsse_envelope: _Envelope

    def certificates(self) -> list[bytes]:
        """Return the certificates in DER, the signer's first. Raise `Refused` if there are none."""
        if (chain := self.verification_material.chain) is None:
            message = (
                "It was signed with a bare key or through Sigstore, and has no certificate chain. "
                "Check it with the model-signing package."
            )
            raise Refused(error("certificate-invalid", message))
        return [certificate.raw_bytes for certificate in chain.certificates]


class _StatementPart(Model):
    model_config = ConfigDict(extra="ignore")


class _Resource(_StatementPart):
    name: str
    algorithm: _HashName
    digest: _Hex


class _Serialization(_StatementPart):
    method: Literal["files"]
    ignore_paths: list[str] = []


class _Predicate(_StatementPart):
    serialization: _Serialization
    resources: Some[_Resource]


class _SubjectDigest(_StatementPart):
    sha256: _Hex


class _Subject(_StatementPart):
    name: str
    digest: _SubjectDigest


class FolderStatement(_StatementPart):
    """What the signer states about a folder: its name, its files, and the paths left out."""

    statement_type: Literal["https://in-toto.io/Statement/v1"] = Field(alias="_type")
    predicate_type: Literal["https://model_signing/signature/v1.0"] = Field(alias="predicateType")
    subject: Annotated[list[_Subject], Field(min_length=1, max_length=1)]
    predicate: _Predicate

    @classmethod
    def parse(cls, payload: bytes, limits: Limits) -> "FolderStatement":
        """Read an envelope's payload. Raise `Refused` if it is invalid or contradicts itself."""
        statement = cls.read(jsontext.parse(payload, limits), "payload")
        files = statement.predicate.resources
        limits.enforce("cartridge_objects", len(files), "The number of signed files")
        refuse_errors(repeated("payload", (file.name for file in files)))
        # Signers sort the names in different ways, so the listed order is the one that counts.
        combined = hashlib.sha256(bytes.fromhex("".join(file.digest for file in files)))
        if combined.hexdigest() != statement.subject[0].digest.sha256:
            message = "The statement's digest is not that of the files which it lists."
            raise Tampered(error("statement-mismatch", message, "payload"))
        return statement

    def exempt_paths(self) -> frozenset[str]:
        """Return the files and folders that may be present without being signed."""
        named = (path.removeprefix("./") for path in self.predicate.serialization.ignore_paths)
        return frozenset((*_GIT_PATHS, *(path.rstrip("/") for path in named)))
