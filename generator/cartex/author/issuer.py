"""A verifier's files: the credentials that it issues, and its one status list."""

import uuid
from datetime import datetime
from pathlib import Path

from cartex.core.base import names
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.base.timestamps import format_time
from cartex.core.level import status
from cartex.core.level.check import namespace_of
from cartex.core.level.issue import Outcomes, issue
from cartex.core.level.proof import issuer_of, secured, signing_key
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Report
from cartex.core.signing.keys import Signer
from cartex.system.context import ed25519_verify
from cartex.system.files import already_there, located, read_input, write_file, write_new
from cartex.system.folders import locked


def _own_list(path: Path, signer: Signer) -> JsonObject:
    with located(path):
        listing = jsontext.parse_object(read_input(path))
        is_ours = status.is_status_list(listing) and type(listing.get(status.ISSUED)) is int
        if not is_ours or signing_key(listing, [signer.public], ed25519_verify) is None:
            raise Refused(
                error("level-invalid", "It is no status list that Cartex made with this key.")
            )
    return listing


def _save(
    path: Path, listing: JsonObject, bits: bytes, issued: int, signer: Signer, when: str
) -> None:
    content = status.status_list(listing["id"], issuer_of(listing), bits, issued, when)
    write_file(path, jsontext.pretty(secured(content, signer, when)))


def issue_level(
    outcomes: Outcomes,
    subject: Report,
    issuer: str,
    list_path: Path,
    output: Path,
    signer: Signer,
    moment: datetime,
) -> JsonObject:
    """The list is written first, so that no place in it is ever given out twice."""
    issuer, when = f"did:web:{issuer.removeprefix('did:web:')}", format_time(moment)
    if not names.is_valid(names.NAMESPACE, namespace_of(issuer)):
        raise UsageError("--issuer takes a domain, as in did:web:verifier.example.com.")
    if output.exists():
        raise already_there(output)
    list_path.parent.mkdir(parents=True, exist_ok=True)
    with locked(list_path.parent):
        # A new list gets a name of its own, or it could be taken for an earlier one.
        url = f"https://{issuer.removeprefix('did:web:')}/status/{uuid.uuid4()}"
        blank = status.status_list(url, issuer, bytes(status.FEWEST_BYTES), 0, when)
        listing = _own_list(list_path, signer) if list_path.exists() else blank
        bits, index = status.bits_of(listing), listing[status.ISSUED]
        if issuer_of(listing) != issuer or index >= len(bits) * 8:
            raise UsageError(f"{list_path} is full, or is another issuer's. Name a new file.")
        credential = issue(outcomes, subject, issuer, (listing["id"], index), signer, when)
        _save(list_path, listing, bits, index + 1, signer, when)
    write_new(output, jsontext.pretty(credential))
    return credential


def revoke_level(credential: JsonObject, list_path: Path, signer: Signer, moment: datetime) -> None:
    with locked(list_path.parent):
        listing, place = _own_list(list_path, signer), status.place_of(credential)
        is_ours = signing_key(credential, [signer.public], ed25519_verify)
        if not (
            is_ours and place and place[0] == listing["id"] and place[1] < listing[status.ISSUED]
        ):
            raise Refused(error("level-invalid", f"This key didn't issue it under {list_path}."))
        bits = status.with_bit(status.bits_of(listing), place[1])
        _save(list_path, listing, bits, listing[status.ISSUED], signer, format_time(moment))
