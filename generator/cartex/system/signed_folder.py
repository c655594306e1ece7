"""Verify a folder that someone signed in the OpenSSF model-signing format, with a certificate.

1. The signer's certificate made the signature over the statement.
2. The folder holds exactly the files that the statement lists.
3. That certificate leads to a root that the caller gave.

This module reads the folder, and follows no link in it. It writes nothing, and uses no network.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

from cryptography import x509

from cartex.core.base.findings import Finding, Refused, Unreachable, error, warning
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.base.messages import count, listing
from cartex.core.parsing import jsontext
from cartex.core.signing import dsse
from cartex.core.signing.model_signing import SIGNATURE_FILES, FolderStatement, SignatureBundle
from cartex.system import certificates, clock
from cartex.system.files import entries_under, located, read_input

_Entries = dict[str, os.DirEntry[str]]


class UnsignedFolder(Refused):
    """The folder has no signature file."""


@dataclass(frozen=True, slots=True)
class FolderSignature:
    """A folder's signature that passed every check."""

    signer: str
    """The common name in the signer's certificate. Like the two below, it is a stranger's text."""
    subject: str
    """The signer's whole distinguished name, as RFC 4514 writes it."""
    root: str
    """The common name of the root that vouches for the signer."""
    digest: str
    expires_at: datetime
    """When the first certificate in the chain expires, which may be in the past."""
    unsigned_paths: tuple[str, ...]
    """The files that are present, but that the format or the signer left out of the signature."""
    findings: tuple[Finding, ...]
    """The warnings about expired certificates and unsigned paths."""


def require_signed_folder(
    folder: Path,
    roots: Sequence[x509.Certificate],
    *,
    now: datetime | None = None,
    limits: Limits = LIMITS,
) -> FolderSignature:
    """Return who signed the folder, if it is intact and their certificate leads to one of `roots`.

    `certificates.parse_roots` reads the roots. Raise `Unreachable` if the folder can't be read, and
    otherwise `Refused`: an `UnsignedFolder`, a `Tampered` or an `UntrustedCertificate` where one of
    those is the cause.
    """
    now = now.astimezone() if now else clock.now()
    try:
        entries = _list_folder(folder, limits)
        signature_file = _signature_file(entries)
        del entries[signature_file]
        with located(signature_file):
            bundle = SignatureBundle.read(
                jsontext.parse(read_input(folder / signature_file, limits), limits)
            )
            chain, envelope = certificates.parse_chain(bundle.certificates()), bundle.dsse_envelope
            message = dsse.signing_input(envelope.payload)
            certificates.require_signature(chain[0], message, envelope.signatures[0].sig)  # Step 1
            statement = FolderStatement.parse(envelope.payload, limits)
        faults, unsigned_paths = _compare_files(statement, entries, limits)  # Step 2
    except OSError as problem:
        raise Unreachable(f"Can't read {problem.filename or folder}: {problem.strerror}.") from None
    try:
        path = certificates.require_chain(chain, roots, now)  # Step 3
    except certificates.UntrustedCertificate as refusal:
        raise (dsse.Tampered(*faults, *refusal.findings) if faults else refusal) from None
    expired = certificates.expiry_warnings(path, now)
    if faults:
        raise dsse.Tampered(*faults, *expired)
    return FolderSignature(
        signer=certificates.common_name(path[0].subject),
        subject=path[0].subject.rfc4514_string(),
        root=certificates.common_name(path[-1].subject),
        digest=f"sha256:{statement.subject[0].digest.sha256}",
        expires_at=min(each.not_valid_after_utc for each in path),
        unsigned_paths=unsigned_paths,
        findings=(*expired, *_unsigned_warnings(unsigned_paths)),
    )


def _list_folder(folder: Path, limits: Limits) -> _Entries:
    entries: _Entries = {}
    for path, entry in entries_under(folder):
        entries[path] = entry
        limits.enforce("cartridge_objects", len(entries), "The number of files")
    return entries


def _signature_file(entries: _Entries) -> str:
    for name in SIGNATURE_FILES:
        if name in entries and entries[name].is_file(follow_symlinks=False):
            return name
    message = f"The folder has no file called {' or '.join(SIGNATURE_FILES)}. Get a signed copy."
    raise UnsignedFolder(error("unsigned", message))


def _compare_files(
    statement: FolderStatement, entries: _Entries, limits: Limits
) -> tuple[list[Finding], tuple[str, ...]]:
    """Return an error for each difference from the statement, and the paths that are exempt."""
    listed, exempt = {file.name for file in statement.predicate.resources}, statement.exempt_paths()
    size = sum(
        entries[path].stat(follow_symlinks=False).st_size for path in listed & entries.keys()
    )
    limits.enforce("cartridge_bytes", size, "The size of the signed files")
    faults, unsigned = list(_listed_file_faults(statement, entries)), []
    for path in sorted(entries.keys() - listed):
        if exempt.isdisjoint([path, *map(str, PurePosixPath(path).parents[:-1])]):
            faults.append(error("file-extra", "The signature doesn't list this file.", path))
        else:
            unsigned.append(path)
    return faults, tuple(unsigned)


def _listed_file_faults(statement: FolderStatement, entries: _Entries) -> Iterator[Finding]:
    """Yield an error for each signed file that differs. Only files in `entries` are opened."""
    for file in statement.predicate.resources:
        entry = entries.get(file.name)
        if entry is None:
            yield error("file-missing", "It was signed, but is not in the folder.", file.name)
        elif not entry.is_file(follow_symlinks=False):
            yield error("not-a-file", "A link or special file is in its place.", file.name)
        else:
            with open(entry.path, "rb") as content:
                if hashlib.file_digest(content, file.algorithm).hexdigest() != file.digest:
                    yield error("file-changed", "It changed after signing.", file.name)


def _unsigned_warnings(paths: Sequence[str]) -> list[Finding]:
    message = f"The signature leaves out {count(len(paths), 'file')}: {listing(paths)}."
    return [warning("file-unsigned", message)] if paths else []
