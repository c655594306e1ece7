"""Issue and revoke level credentials, which are a verifier's signed ratings of cartridges.

A verifier keeps a status list: a signed JSON file with one bit for each credential that it has
issued, set once that credential is revoked. This module reads and replaces that file, under a lock
on its folder, and writes new credential files. It uses no network: the list's URL is only a name
here.
"""

import uuid
from datetime import datetime
from pathlib import Path

from cartex.core.base import names
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.base.timestamps import format_time
from cartex.core.level import status
from cartex.core.level.check import namespace_of
from cartex.core.level.issue import Outcomes, issue
from cartex.core.level.proof import find_signing_key, issuer_of, with_proof
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Report
from cartex.core.signing.keys import Signer
from cartex.system.context import ed25519_verify
from cartex.system.files import already_there, located, read_input, write_file, write_new
from cartex.system.folders import locked


def _read_own_list(path: Path, signer: Signer) -> JsonObject:
    """Return the status list at `path`. Raise `Refused` unless Cartex made it with this key."""
    with located(path):
        status_list = jsontext.parse_object(read_input(path))
        is_ours = (
            status.is_status_list(status_list)
            and type(status_list.get(status.ISSUED_COUNT_KEY)) is int
        )
        if not is_ours or find_signing_key(status_list, [signer.public], ed25519_verify) is None:
            raise Refused(
                error("level-invalid", "This is not a status list that Cartex made with this key.")
            )
    return status_list


def _write_list(
    path: Path, status_list: JsonObject, bits: bytes, issued: int, signer: Signer, when: str
) -> None:
    """Sign the status list again with these bits and this count of credentials, and write it."""
    content = status.status_list(status_list["id"], issuer_of(status_list), bits, issued, when)
    write_file(path, jsontext.pretty(with_proof(content, signer, when)))


def issue_level(
    outcomes: Outcomes,
    subject: Report,
    issuer: str,
    list_path: Path,
    output: Path,
    signer: Signer,
    moment: datetime,
) -> JsonObject:
    """Write a credential for the cartridge `subject` to the new file `output`, and return it.

    The credential takes the next free bit of the status list at `list_path`, which is created if it
    is missing. The list is written first, so that no bit is given out twice even after a crash.
    """
    issuer, when = f"did:web:{issuer.removeprefix('did:web:')}", format_time(moment)
    if not names.is_valid(names.NAMESPACE, namespace_of(issuer)):
        raise UsageError("--issuer takes a domain, as in did:web:verifier.example.com.")
    if output.exists():
        raise already_there(output)
    list_path.parent.mkdir(parents=True, exist_ok=True)
    with locked(list_path.parent):
        # A new list gets a random URL, so that it can't be mistaken for an earlier list.
        url = f"https://{issuer.removeprefix('did:web:')}/status/{uuid.uuid4()}"
        empty_list = status.status_list(url, issuer, bytes(status.MIN_LIST_BYTES), 0, when)
        status_list = _read_own_list(list_path, signer) if list_path.exists() else empty_list
        bits, index = status.bits_of(status_list), status_list[status.ISSUED_COUNT_KEY]
        if issuer_of(status_list) != issuer or index >= len(bits) * 8:
            raise UsageError(f"{list_path} is full, or is another issuer's. Name a new file.")
        credential = issue(
            outcomes, subject, issuer, status.RevocationBit(status_list["id"], index), signer, when
        )
        _write_list(list_path, status_list, bits, index + 1, signer, when)
    write_new(output, jsontext.pretty(credential))
    return credential


def revoke_level(credential: JsonObject, list_path: Path, signer: Signer, moment: datetime) -> None:
    """Set the credential's bit in the status list at `list_path`, and sign the list again.

    Raise `Refused` unless this key issued the credential under that list.
    """
    with locked(list_path.parent):
        status_list = _read_own_list(list_path, signer)
        url, index = status.revocation_bit_of(credential) or (None, 0)
        is_ours = find_signing_key(credential, [signer.public], ed25519_verify)
        if (
            not is_ours
            or url is None
            or url != status_list["id"]
            or index >= status_list[status.ISSUED_COUNT_KEY]
        ):
            message = f"This key didn't issue the credential under the status list {list_path}."
            raise Refused(error("level-invalid", message))
        bits = status.with_bit(status.bits_of(status_list), index)
        _write_list(
            list_path,
            status_list,
            bits,
            status_list[status.ISSUED_COUNT_KEY],
            signer,
            format_time(moment),
        )
