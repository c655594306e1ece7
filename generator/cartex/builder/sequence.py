"""Choose a build's sequence number, which must be higher than that of every earlier build.

Clients refuse a build whose number is lower than one that they have seen, or is the same with other
content. The earlier builds that are known here are the one in the output folder, and the highest
that this machine has signed. That one is kept in a small file in the user's state folder, which
this module reads and writes. There is one for each Exchange and key, because the number may start
again after a handover.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import CartexError, Finding, Refused, error, warning
from cartex.core.exchange.root import Root, RootDocument, SignedRoot
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, Digest, Natural
from cartex.system.files import read_as, write_file
from cartex.system.folders import locked, state_folder

MAX_SEQUENCE = 2**53 - 1
"""The largest whole number that JSON can hold exactly."""
_USUAL_LEAD_SECONDS = 60
"""Builds in quick succession get this far ahead of the clock without a warning."""


class LastBuild(CamelModel):
    """The build with the highest sequence number that is known of one Exchange and key."""

    schema_version: Literal["cartex.last-build/1"] = "cartex.last-build/1"
    sequence: Natural
    digest: Digest


def sequenced(
    root: Root, in_output: SignedRoot | None, *, is_fixed: bool
) -> tuple[Root, list[Finding]]:
    """Return the root with its final sequence number, and any warning about that number.

    `in_output` is the root of the build that is being replaced. The number in `root` is raised
    above the earlier ones, unless it `is_fixed`. A fixed number that clients would refuse is kept,
    with a warning, so that a build stays reproducible.
    """
    name = sha256_hex(ascii((root.id, root.keys.root)).encode())[:32]
    path = state_folder() / "sequences" / f"{name}.json"
    with _locked_if_possible(path.parent):
        known = []
        with suppress(CartexError, OSError):
            known.append(read_as(LastBuild, path))
        if in_output and (in_output.root.id, in_output.root.keys.root) == (root.id, root.keys.root):
            known.append(LastBuild(sequence=in_output.root.sequence, digest=in_output.digest))
        last = max(known, key=lambda build: build.sequence, default=None)
        findings = []
        if last and root.sequence <= last.sequence and not is_fixed:
            findings = _lead_warnings(last.sequence, root.sequence, path)
            root = root.model_copy(update={"sequence": last.sequence + 1})
        this = LastBuild(sequence=root.sequence, digest=RootDocument(root.to_json()).digest)
        if last and this.sequence <= last.sequence and this != last:
            message = (
                f"This build has sequence {this.sequence}, and another had {last.sequence}. Clients "
                "that saw that one will refuse this one. Pass a higher --sequence, or pass none "
                "and unset SOURCE_DATE_EPOCH."
            )
            findings.append(warning("exchange-rollback", message))
        highest = last if last and last.sequence >= this.sequence else this
        with suppress(CartexError, OSError):  # A build must work with a read-only home folder.
            write_file(path, jsontext.pretty(highest.to_json()))
    return root, findings


def _lead_warnings(last: int, seconds: int, path: Path) -> list[Finding]:
    """Return a warning if the last number is far ahead of the clock. Refuse if none is left."""
    if last >= MAX_SEQUENCE:
        message = (
            f"An earlier build had the highest possible sequence, {last}. Hand the Exchange to a "
            f"new key, or if that build was never published, remove it and {path}."
        )
        raise Refused(error("exchange-rollback", message))
    if last - seconds <= _USUAL_LEAD_SECONDS:
        return []
    message = (
        f"An earlier build had sequence {last}, which is ahead of the clock, so this one has the "
        "next number. A build on another machine may get a lower one, which clients refuse. If the "
        f"earlier build was never published, remove the output folder and {path}, and build again."
    )
    return [warning("sequence-ahead", message)]


@contextmanager
def _locked_if_possible(folder: Path) -> Iterator[None]:
    """Make the folder and lock it, so that two builds at once get different numbers."""
    with ExitStack() as stack:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(folder))
        yield
