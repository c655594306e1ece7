"""The structural rules of ACX 14.3."""

from collections import Counter
from collections.abc import Iterator

from cartex.core.artifacts.workflow.model import Gateway, Workflow
from cartex.core.base.digraph import adjacency, find_cycle, reachable
from cartex.core.base.findings import Finding, error
from cartex.core.base.messages import listing
from cartex.core.parsing.models import repeated, unresolved


def structure(workflow: Workflow) -> list[Finding]:
    """Every rule but the bound on loops. Paths mean nothing until the names resolve."""
    return list(_names(workflow)) or list(_paths(workflow))


def unbounded_cycle(workflow: Workflow) -> list[str]:
    cycle = find_cycle(adjacency((edge.source, edge.target) for edge in workflow.edges))
    return cycle[:-1] if cycle and workflow.max_steps is None else []


def loop_bound(workflow: Workflow) -> list[Finding]:
    if cycle := unbounded_cycle(workflow):
        message = f"The workflow loops through {listing(cycle)}. Set limits.maxSteps."
        return [error("loop-unbounded", message, "limits.maxSteps")]
    return []


def _names(workflow: Workflow) -> Iterator[Finding]:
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
        for part in edge.when.parts() if edge.when else ():
            if part.var:
                yield from unresolved("variable", [part.var.partition(".")[0]], variables, where)
            if part.rac_available:
                yield from unresolved("rac item", [part.rac_available], contexts, where)


def _paths(workflow: Workflow) -> Iterator[Finding]:
    forward = adjacency((edge.source, edge.target) for edge in workflow.edges)
    backward = adjacency((edge.target, edge.source) for edge in workflow.edges)
    unconditional = {edge.source for edge in workflow.edges if edge.when is None}
    starts, terminals = set(workflow.events("start")), set(workflow.events("end", "stop"))
    reached, can_end = reachable([workflow.start], forward), reachable(terminals, backward)
    for node in workflow.nodes:
        where, exits = f"node {node.id}", len(forward.get(node.id, ()))
        if node.id in starts and node.id != workflow.start:
            yield error("start-misplaced", "A start event must be the workflow's `start`.", where)
        if node.id not in reached:
            yield error("node-unreachable", "No path from the start leads here.", where)
        elif node.id not in can_end:
            yield error("node-no-end", "No path leads from here to an end or stop event.", where)
        if node.id in terminals and exits:
            yield error("terminal-has-edges", "An end or stop event can have no edges out.", where)
        elif exits > 1 and node.id in unconditional and not isinstance(node, Gateway):
            message = "With several edges out, each needs a `when`. Or split at a gateway."
            yield error("branch-unconditional", message, where)
