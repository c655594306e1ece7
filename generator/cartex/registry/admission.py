"""Check that an artifact may be kept in a registry, the folder from which an Exchange is built.

The rules are those of the ACX specification (17.1, 17.4). This module does no I/O.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cartex.core import verify
from cartex.core.artifacts.description import Contents
from cartex.core.artifacts.graph.artifact import GraphContents
from cartex.core.artifacts.properties import Outcome
from cartex.core.base import names
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, error, errors_in, refuse_errors
from cartex.core.base.kinds import WORKFLOW
from cartex.core.trust.context import Context
from cartex.core.verify import Verified
from cartex.registry.layout import CONFIG_FILE, Config


class WorkflowPin(NamedTuple):
    """A graph's reference, from one of its loops, to an exact release of a workflow."""

    loop_id: str
    coordinate: Coordinate
    digest: str


def admit(data: bytes, context: Context) -> Verified:
    """Return the verified artifact, or raise `Refused` if a registry must not hold it.

    It must be intact, be signed by a key that is not revoked, have no lint errors, and have names
    that make a safe path.
    """
    verified = verify.load(data, context)
    name_findings = names.check_name(names.NAMESPACE, verified.signature.publisher, "publisher")
    refuse_errors(errors_in((*name_findings, *verified.artifact.lint())))
    return verified


def property_faults(
    properties: dict[str, Outcome], coordinate: Coordinate, config: Config
) -> list[Finding]:
    """Return an error for each property that doesn't hold, unless the settings allow that.

    A property is a rule that a plan or workflow is checked against. One that could not be decided
    counts as failing.
    """
    if config.allows_failing(coordinate):
        return []
    advice = f"To publish it all the same, list it under allow_failing in {CONFIG_FILE}."
    return [
        error("property-failed", f"{outcome.message} {outcome.mend} {advice}", name)
        for name, outcome in properties.items()
        if not outcome.ok
    ]


def pinned_workflows(contents: Contents) -> Iterator[WorkflowPin]:
    """Yield each workflow release that a graph refers to. Other kinds refer to none."""
    for loop in contents.loops if isinstance(contents, GraphContents) else ():
        if pin := loop.get("workflowRef"):
            coordinate = Coordinate(WORKFLOW.name, pin["publisherId"], pin["id"], pin["version"])
            yield WorkflowPin(loop["id"], coordinate, pin["digest"])


def pin_fault(
    pinned: Coordinate, pinned_digest: str, actual_digest: str | None, *, is_taken_down: bool
) -> Finding | None:
    """Return an error unless the pinned release has that digest. A missing one has None."""
    if actual_digest is None:
        cause = "was taken down" if is_taken_down else "is not in the registry"
        return error("pin-missing", f"It pins the {pinned.kind} {pinned}, which {cause}.")
    if actual_digest != pinned_digest:
        message = f"It pins {pinned} at {pinned_digest}, but that is {actual_digest}."
        return error("pin-mismatch", message)
    return None
