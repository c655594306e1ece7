"""What one file in a registry says, whoever is trusted and whatever the date. A build keeps this."""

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
from cartex.core.signing.dsse import Signature
from cartex.core.trust.context import Context
from cartex.core.trust.policy import TrustPolicy
from cartex.registry.admission import admit
from cartex.system.files import read_input


class Reading(NamedTuple):
    at: Coordinate
    file: Entry
    digest: str
    signature: Signature
    """Without its envelope."""
    card: Card
    contents: Contents
    """Of a cartridge, only the agent, its capabilities and its claims. The rest can be large."""
    properties: dict[str, Outcome]
    credentials: list[JsonObject]
    profile: Profile | None
    """With no level yet."""
    has_own_key: bool
    """If not, it verifies only while the trust registry lists its key."""


class Opened(NamedTuple):
    reading: Reading
    data: bytes
    artifact: Artifact
    contents: Contents


def open_release(root: Path, path: str, context: Context) -> Opened:
    """Refused unless it is intact, fit to publish and in its place. The survey judges its signer."""
    if (file := root / path).is_symlink():
        raise Refused(
            error("not-a-file", "A registry may hold no links. Put the file itself here.")
        )
    data, has_own_key = read_input(file), True
    try:
        verified = admit(data, replace(context, policy=TrustPolicy()))
    except Refused:
        verified, has_own_key = admit(data, context), False
    at, artifact = verified.coordinate, verified.artifact
    if path != at.registry_path:
        message = f"It is signed as the {at.kind} {at}, whose place is {at.registry_path}."
        raise Refused(error("path-mismatch", message))
    contents = outline = artifact.contents()
    profile = None
    if isinstance(contents, CartridgeContents):
        profile = Profile.of(contents, None)
        outline = replace(contents, skills=[], knowledge=[], memories=[], harness=[], policy=[])
    reading = Reading(
        at,
        Entry.of(data),
        artifact.digest,
        verified.signature._replace(envelope={}),
        artifact.card,
        outline,
        artifact.properties(context.limits),
        artifact.credentials,
        profile,
        has_own_key,
    )
    return Opened(reading, data, artifact, contents)
