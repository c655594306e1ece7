"""Check the structure of a workflow's flowchart, by the rules in section 14.3 of the ACX specification.

Names must be unique and references must resolve. Every node must lie on a path from the start to an
end, and a workflow with a cycle must limit its steps. Conditions are not evaluated here.
"""

from collections import Counter
from collections.abc import Iterator

from cartex.core.artifacts.workflow.model import Gateway, Workflow
from cartex.core.base.digraph import adjacency, find_cycle, reachable
from cartex.core.base.findings import Finding, error
from cartex.core.base.messages import listing
from cartex.core.parsing.models import repeated, unresolved


def structure(workflow: Workflow) -> list[Finding]:
    """Return the errors under every rule except the limit on loops, which `loop_bound` checks.

    Paths are checked only once the names are right, since they mean nothing until then.
    """
    return list(_reference_errors(workflow)) or list(_path_errors(workflow))


def unbounded_cycle(workflow: Workflow) -> list[str]:
    """Return the nodes of one cycle, or [] if there is no cycle or `limits.maxSteps` is set."""
    cycle = find_cycle(adjacency((edge.source, edge.target) for edge in workflow.edges))
    return cycle[:-1] if cycle and workflow.max_steps is None else []  # Its first node is repeated.


def loop_bound(workflow: Workflow) -> list[Finding]:
    """Return an error if the workflow has a cycle and doesn't set `limits.maxSteps`."""
    if cycle := unbounded_cycle(workflow):
        message = f"The workflow loops through {listing(cycle)}. Set limits.maxSteps."
        return [error("loop-unbounded", message, "limits.maxSteps")]
    return []


def _reference_errors(workflow: Workflow) -> Iterator[Finding]:
    """Yield an error for each repeated name or edge, and each reference to an undeclared name."""
    aliases = [participant.alias for participant in workflow.participants]
    contexts = [item.id for item in workflow.rac]
    variables = [variable.name for variable in workflow.variables]
    nodes = Counter(node.id for node in workflow.nodes)
    yield from repeated("participants", aliases)
    yield from repeated("rac", contexts)
    yield from repeated("variables", variables)
    yield from repeated("nodes", nodes.elements())
    yield from repeated("edges", (f"{e.source} -> {e.target} if {e.when}" for e in workflow.edges))
    yield from unresolved("node", [workflow.start], nodes, "start")
    for task in workflow.tasks:
        yield from unresolved("participant", [task.agent], aliases, f"node {task.id}")
        yield from unresolved("rac item", task.requires.rac, contexts, f"node {task.id}")
    for index, edge in enumerate(workflow.edges):
        where = f"edges[{index}]"
        yield from unresolved("node", [edge.source, edge.target], nodes, where)
        for part in edge.when.subconditions() if edge.when else ():
            if part.var:
                yield from unresolved("variable", [part.var.partition(".")[0]], variables, where)
            if part.rac_available:
                yield from unresolved("rac item", [part.rac_available], contexts, where)


def _path_errors(workflow: Workflow) -> Iterator[Finding]:
    """Yield an error for each node that is misplaced in the flowchart, or that branches wrongly."""
    successors = adjacency((edge.source, edge.target) for edge in workflow.edges)
    predecessors = adjacency((edge.target, edge.source) for edge in workflow.edges)
    has_unconditional_edge = {edge.source for edge in workflow.edges if edge.when is None}
    starts, terminals = set(workflow.event_ids("start")), set(workflow.event_ids("end", "stop"))
    reached, can_end = reachable([workflow.start], successors), reachable(terminals, predecessors)
    for node in workflow.nodes:
        where, edges_out = f"node {node.id}", len(successors.get(node.id, ()))
        if node.id in starts and node.id != workflow.start:
            yield error("start-misplaced", "A start event must be the workflow's `start`.", where)
        if node.id not in reached:
            yield error("node-unreachable", "No path from the start leads here.", where)
        elif node.id not in can_end:
            yield error("node-no-end", "No path leads from here to an end or stop event.", where)
        if node.id in terminals and edges_out:
            yield error("terminal-has-edges", "An end or stop event can have no edges out.", where)
        elif edges_out > 1 and node.id in has_unconditional_edge and not isinstance(node, Gateway):
            message = "This node has several edges out, so each needs a `when`. Add one, or split at a gateway."
            yield error("branch-unconditional", message, where)
