"""What an artifact must be to stand in a registry (ACX 17.1, 17.4)."""

from collections.abc import Iterator

from cartex.core import names, verification
from cartex.core.context import Context
from cartex.core.findings import refuse_errors
from cartex.core.graph.artifact import GraphContents
from cartex.core.kinds import WORKFLOW, Coordinate
from cartex.core.reports import Contents
from cartex.core.verification import Verified


def admit(data: bytes, context: Context) -> Verified:
    """Intact, not by a revoked key, fit to publish, and with names that make a safe path."""
    verified = verification.load(data, context)
    publisher = names.check_name(names.NAMESPACE, verified.signature.publisher, "publisher")
    refuse_errors(f for f in (*publisher, *verified.artifact.lint()) if f.severity == "error")
    return verified


def pinned_workflows(contents: Contents) -> Iterator[tuple[str, Coordinate, str]]:
    """(loop, workflow, digest) for each workflow that a graph pins."""
    for loop in contents.loops if isinstance(contents, GraphContents) else ():
        if pin := loop.get("workflowRef"):
            at = Coordinate(WORKFLOW.name, pin["publisherId"], pin["id"], pin["version"])
            yield loop["id"], at, pin["digest"]
