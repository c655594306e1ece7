"""What an artifact must be to stand in a registry (ACX 17.1, 17.4)."""

from collections.abc import Iterator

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


def admit(data: bytes, context: Context) -> Verified:
    """Intact, not by a revoked key, fit to publish, and with names that make a safe path."""
    verified = verify.load(data, context)
    publisher = names.check_name(names.NAMESPACE, verified.signature.publisher, "publisher")
    refuse_errors(errors_in((*publisher, *verified.artifact.lint())))
    return verified


def property_faults(
    properties: dict[str, Outcome], at: Coordinate, config: Config
) -> list[Finding]:
    """An undecided property counts as a failing one."""
    if config.allows_failing(at):
        return []
    way_out = f"To publish it all the same, list it under allow_failing in {CONFIG_FILE}."
    return [
        error("property-failed", f"{outcome.message} {outcome.mend} {way_out}", name)
        for name, outcome in properties.items()
        if not outcome.ok
    ]


def pinned_workflows(contents: Contents) -> Iterator[tuple[str, Coordinate, str]]:
    """(loop, workflow, digest) for each workflow that a graph pins."""
    for loop in contents.loops if isinstance(contents, GraphContents) else ():
        if pin := loop.get("workflowRef"):
            at = Coordinate(WORKFLOW.name, pin["publisherId"], pin["id"], pin["version"])
            yield loop["id"], at, pin["digest"]
