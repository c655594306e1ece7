"""Check how the parts of an agent graph relate (sections 16.1 to 16.7 of the ACX specification).

An agent graph describes a team. Its actors pass knowledge to each other along routes, and a steward
is an actor who is responsible for some knowledge. A loop is a process, such as a workflow, and a
convergence point combines the knowledge from several loops. The graph must already fit its schema.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cartex.core.artifacts.graph.model import Graph
from cartex.core.base.digraph import adjacency, find_cycle
from cartex.core.base.findings import Finding, error
from cartex.core.base.messages import listing
from cartex.core.parsing.models import repeated, unresolved


def structure(graph: Graph) -> list[Finding]:
    """Return every error in the graph.

    The other rules look things up by id, so they are checked only once all the ids are right.
    """
    return list(_reference_errors(graph)) or [
        *_route_errors(graph),
        *_direction_errors(graph),
        *_loop_errors(graph),
        *_convergence_errors(graph),
    ]


class _References(NamedTuple):
    """The ids that one part of a graph refers to, all of one kind, such as "actor"."""

    kind: str
    ids: list[str]
    where: str


def _references(graph: Graph) -> Iterator[_References]:
    for module in graph.knowledge:
        yield _References("actor", module.stewards + module.audience, f"knowledge {module.id}")
    for route in graph.routes:
        where = f"route {route.id}"
        yield _References("actor", [route.source, *route.targets], where)
        yield _References("knowledge", route.carries + route.returns, where)
        yield _References("route", [route.expects.via] if route.expects else [], where)
    for loop in graph.loops:
        where = f"loop {loop.id}"
        yield _References("actor", [binding.actor for binding in loop.actor_bindings], where)
        yield _References("knowledge", loop.imports + loop.exports, where)
    for point in graph.convergence:
        where = f"convergence {point.id}"
        inputs = [name for item in point.inputs for name in item.knowledge]
        yield _References("actor", [point.steward, *point.contributors], where)
        yield _References("loop", [item.loop for item in point.inputs], where)
        yield _References("knowledge", point.outputs + inputs, where)


def _reference_errors(graph: Graph) -> Iterator[Finding]:
    """Yield an error for each id that is repeated or undeclared, and each unused actor or knowledge."""
    declared = {
        "actor": [actor.id for actor in graph.actors],
        "knowledge": [module.id for module in graph.knowledge],
        "route": [route.id for route in graph.routes],
        "loop": [loop.id for loop in graph.loops],
        "convergence": [point.id for point in graph.convergence],
    }
    known = {kind: dict.fromkeys(ids) for kind, ids in declared.items()}
    for kind, ids in declared.items():
        yield from repeated(kind, ids)
    used: dict[str, set[str]] = defaultdict(set)
    for kind, ids, where in _references(graph):
        used[kind].update(ids)
        yield from unresolved(kind, ids, known[kind], where)
    for kind in ("actor", "knowledge"):
        for name in known[kind]:
            if name not in used[kind]:
                message = "Nothing in the graph refers to it. Connect it or remove it."
                yield error("declaration-unused", message, f"{kind} {name}")


def _route_errors(graph: Graph) -> Iterator[Finding]:
    by_id = {route.id: route for route in graph.routes}
    for route in graph.routes:
        messages = []
        if route.source in route.targets:
            messages.append("A route can't address its own sender.")
        if len(route.targets) > graph.limits.max_fanout:
            messages.append(f"It addresses more than limits.maxFanout = {graph.limits.max_fanout}.")
        if route.expects:
            reply = by_id[route.expects.via]
            if reply.source not in route.targets or route.source not in reply.targets:
                messages.append(f"Route {reply.id} must lead from a target back to {route.source}.")
            if missing := [name for name in route.returns if name not in reply.carries]:
                messages.append(f"Its return route {reply.id} must carry {listing(missing)}.")
        elif route.returns:
            messages.append("A route with `returns` needs `expects.via`, the route back.")
        yield from (error("route-invalid", message, f"route {route.id}") for message in messages)


def _direction_errors(graph: Graph) -> Iterator[Finding]:
    """Check the routes that give orders: those with `intent: direct` and `obligation: must`.

    For any one piece of knowledge, an actor may take orders from only one other, and the orders
    may not form a cycle.
    """
    edges_by_knowledge: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for route in graph.routes:
        if route.intent == "direct" and route.obligation == "must":
            for name in route.carries:
                edges_by_knowledge[name] += [(route.source, target) for target in route.targets]
    for name, edges in edges_by_knowledge.items():
        for target, sources in adjacency((to, source) for source, to in edges).items():
            if len(set(sources)) > 1:
                message = f"{target} must obey {listing(sorted(set(sources)))}. Keep one of them."
                yield error("direction-conflict", message, f"knowledge {name}")
        if cycle := find_cycle(adjacency(edges)):
            message = f"Mandatory direction runs in a cycle: {' -> '.join(cycle)}. Remove one of its routes."
            yield error("direction-conflict", message, f"knowledge {name}")


def _loop_errors(graph: Graph) -> Iterator[Finding]:
    for loop in graph.loops:
        where, workflow = f"loop {loop.id}", loop.workflow_ref
        bound = (name for binding in loop.actor_bindings for name in binding.participants)
        yield from repeated(where, bound)
        if workflow and not (workflow.publisher_id and workflow.version and workflow.digest):
            message = "A published graph pins each workflow by publisherId, version and digest."
            yield error("workflow-unpinned", message, where)


def _convergence_errors(graph: Graph) -> Iterator[Finding]:
    exports = {loop.id: loop.exports for loop in graph.loops}
    stewards = {module.id: module.stewards for module in graph.knowledge}
    delivered = {
        (name, target)
        for route in graph.routes
        for name in route.carries
        for target in route.targets
    }
    for point in graph.convergence:
        messages = []
        if len({item.loop for item in point.inputs}) < 2:
            messages.append("It needs inputs from at least two different loops.")
        for item in point.inputs:
            for name in item.knowledge:
                if name not in exports[item.loop]:
                    messages.append(f"Loop {item.loop} doesn't export {name}.")
                if (name, point.steward) not in delivered:
                    messages.append(f"No route carries {name} to the steward, {point.steward}.")
                if name in point.outputs:
                    messages.append(f"The output {name} is an unchanged input.")
        messages += [
            f"{point.steward} must also steward the output {name}."
            for name in point.outputs
            if point.steward not in stewards[name]
        ]
        yield from (
            error("convergence-invalid", message, f"convergence {point.id}") for message in messages
        )
