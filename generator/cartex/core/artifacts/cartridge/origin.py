"""Read the signed record of where a republished cartridge came from. This module does no I/O.

An operator republishes skills and plugins from someone else's git repository, called an upstream.
The operator signs the record, so what it says about the author's own signature is the operator's
word too. The commit has a metadata key of its own, because a new commit with the same content is no
reason for a release.
"""

import re
from dataclasses import dataclass
from typing import Literal

from cartex.core.artifacts.cartridge.file import CartridgeFile
from cartex.core.artifacts.cartridge.manifest import META
from cartex.core.base.findings import Refused, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, Text

RECORD_KEY, COMMIT_KEY = "cartex.upstream", "cartex.upstream_commit"
LICENSES = "rom/cartex/licenses/"
"""The folder for the licence files that were found in a skill's parent folders."""


@dataclass(frozen=True, slots=True)
class Origin:
    """The repository, folder and commit that a cartridge was made from."""

    repository: str
    path: str
    """It is "." for the repository's root."""
    commit: str


class AuthorSignature(CamelModel):
    """The OpenSSF model signature that the operator checked before republishing a folder."""

    signer: str
    subject: str
    root: str
    """The name of the root certificate at which the signer's certificate chain must end."""
    expires_at: str
    unsigned_paths: list[str]
    """The files that are in the folder, but that this signature doesn't cover."""


class UpstreamRecord(CamelModel):
    """The value of the metadata key `cartex.upstream`."""

    schema_version: Literal["cartex.upstream/1"] = "cartex.upstream/1"
    repository: Text
    path: Text
    author_signature: AuthorSignature | None = None


@dataclass(frozen=True, slots=True)
class Provenance:
    """All that a republished cartridge says about its upstream."""

    origin: Origin
    author_signature: AuthorSignature | None

    def to_meta(self) -> dict[str, str]:
        """Return the metadata keys that `read_provenance` reads."""
        place = {"repository": self.origin.repository, "path": self.origin.path}
        record = UpstreamRecord.read(place | {"authorSignature": self.author_signature})
        text = jsontext.compact(record.to_json()).decode()
        return {RECORD_KEY: text, COMMIT_KEY: self.origin.commit}


def read_provenance(cartridge: CartridgeFile) -> Provenance | None:
    """Return the signed record, or None if there is none. Raise `Refused` if it is invalid."""
    meta = cartridge.rom.meta
    if RECORD_KEY not in meta:
        return None
    record = UpstreamRecord.read(jsontext.parse(meta[RECORD_KEY].encode()), META + RECORD_KEY)
    if not re.fullmatch(r"[0-9a-f]{40}", commit := meta.get(COMMIT_KEY, "")):
        message = "It must be the full hash of a git commit."
        raise Refused(error("metadata-missing", message, META + COMMIT_KEY))
    return Provenance(Origin(record.repository, record.path, commit), record.author_signature)
