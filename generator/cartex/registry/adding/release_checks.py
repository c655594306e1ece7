"""Check a release before `add` writes it, so that the next build won't refuse the registry.

This module reads the registry's releases, and writes nothing.
"""

from collections.abc import Iterator

from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.findings import Finding, refuse_errors, warning
from cartex.core.base.kinds import GRAPH
from cartex.core.policy.subject import Subject
from cartex.core.verify import Verified
from cartex.registry.adding.sources import PackedSource
from cartex.registry.admission import pin_fault, pinned_workflows, property_faults
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.system.files import read_input


def check_content(
    registry: Registry, ledger: Ledger, packed: PackedSource, verified: Verified
) -> list[Finding]:
    """Check a new release's secrets, properties, policy and pins. Return the warnings, or refuse."""
    artifact, coordinate = verified.artifact, verified.coordinate
    findings: list[Finding] = []
    if not packed.signed_here:  # What was signed here was scanned for secrets at that time.
        findings += refuse_errors(artifact.scan())
    properties = artifact.properties(registry.context.limits)
    refuse_errors(property_faults(properties, coordinate, registry.config))
    subject = Subject.of_verified(verified, source=None)
    findings += registry.policies.enforce(subject, registry.context.now)
    if coordinate.kind == GRAPH.name:
        findings += refuse_errors(_pin_findings(registry, ledger, verified))
    return findings


def check_key(registry: Registry, verified: Verified) -> Finding | None:
    """Return a warning if the registry lists keys for the publisher, but not the signing key."""
    publisher = verified.coordinate.publisher
    has_keys = any(entry.publisher_id == publisher for entry in registry.keyring.registry.keys)
    if registry.context.policy.entry_for(verified.signature) or not has_keys:
        return None
    message = f"Its key is not among those accepted for {publisher}. See `cartex trust add`."
    return warning("key-not-accepted", message)


def _pin_findings(registry: Registry, ledger: Ledger, graph: Verified) -> Iterator[Finding]:
    """Yield an error for each missing workflow of a graph, and a warning for a withdrawn one."""
    for loop, workflow, pinned_digest in pinned_workflows(graph.artifact.contents()):
        path, is_taken_down = registry.path_of(workflow), ledger.is_taken_down(workflow)
        is_stored = path.is_file() and not is_taken_down
        digest = read_artifact(read_input(path)).digest if is_stored else None
        if fault := pin_fault(workflow, pinned_digest, digest, is_taken_down=is_taken_down):
            yield fault.within(f"loop {loop}")
        elif ledger.is_withdrawn(workflow):
            message = f"It pins {workflow}, which is withdrawn. Pin a current release."
            yield warning("release-withdrawn", message, f"loop {loop}")
