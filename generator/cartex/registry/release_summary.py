"""Read one release from a registry's folder, check that it is intact, and summarise it.

A summary holds only what the file itself says. It doesn't depend on which keys are trusted or on
the date, so a build can cache it. `survey` then checks each summary against today's keys and
statuses. This module reads the release's file, and writes nothing.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.cartridge.contents import CartridgeContents
from cartex.core.artifacts.description import Card, Contents
from cartex.core.artifacts.properties import Outcome
from cartex.core.artifacts.staffing_profile import Profile
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Refused, error
from cartex.core.exchange.merkle import Entry
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.policy.evaluator import Policies
from cartex.core.signing.dsse import Signature
from cartex.core.trust.context import Context
from cartex.core.trust.policy import TrustPolicy
from cartex.registry.admission import admit
from cartex.registry.policy_inputs import PolicyInputs
from cartex.system.files import read_input


class ReleaseSummary(NamedTuple):
    """What a release's file says, less its large parts. Its signer has not been judged yet."""

    coordinate: Coordinate
    file: Entry
    """The digest and size of the whole file."""
    digest: str
    """The digest of the signed content."""
    signature: Signature
    """The signature's key, publisher and time. Its envelope is left out to save memory."""
    card: Card
    """The name, description, tags, licence and authors."""
    contents: Contents
    """For a cartridge, this has only the agent, its capabilities and its claims."""
    properties: dict[str, Outcome]
    """The result of each check on a plan or a workflow."""
    credentials: list[JsonObject]
    """The level credentials that the file carries. They have not been checked."""
    profile: Profile | None
    """What a cartridge offers a team. It has no level yet."""
    has_own_key: bool
    """Whether the file has its signer's public key. If not, the trust registry must list it."""
    policy_inputs: PolicyInputs


def read_release_file(root: Path, path: str) -> bytes:
    """Return the file at `path` in the registry `root`. Refuse a symbolic link."""
    file = root / path
    if file.is_symlink():
        raise Refused(
            error("not-a-file", "A registry may hold no links. Put the file itself here.")
        )
    return read_input(file)


def summarise_release(
    data: bytes, path: str, context: Context, policies: Policies
) -> tuple[ReleaseSummary, Artifact]:
    """Return the summary of the file `data`, and the parsed artifact.

    Raise `Refused` unless the file is intact and fit to publish, and `path` is where the registry
    keeps the release that it is signed as.
    """
    has_own_key = True
    try:
        verified = admit(data, replace(context, policy=TrustPolicy()))
    except Refused:  # The file may lack its public key, so try again with the registry's keys.
        verified, has_own_key = admit(data, context), False
    coordinate, artifact = verified.coordinate, verified.artifact
    if path != coordinate.registry_path:
        message = (
            f"It is signed as the {coordinate.kind} {coordinate}, "
            f"whose place is {coordinate.registry_path}."
        )
        raise Refused(error("path-mismatch", message))
    contents, profile = artifact.contents(), None
    if isinstance(contents, CartridgeContents):
        profile = Profile.of(contents, None)
        contents = replace(contents, skills=[], knowledge=[], memories=[], harness=[], policy=[])
    summary = ReleaseSummary(
        coordinate,
        Entry.of(data),
        artifact.digest,
        verified.signature._replace(envelope={}),
        artifact.card,
        contents,
        artifact.properties(context.limits),
        artifact.credentials,
        profile,
        has_own_key,
        PolicyInputs.of(verified, policies),
    )
    return summary, artifact
