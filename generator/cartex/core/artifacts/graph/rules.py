"""The rules of ACX 16.1 to 16.7 that relate one part of a graph to another."""

from collections import defaultdict
from collections.abc import Iterator

from cartex.core.artifacts.graph.model import Graph
from cartex.core.base.digraph import adjacency, find_cycle
from cartex.core.base.findings import Finding, error
from cartex.core.base.messages import listing
from cartex.core.parsing.models import repeated, unresolved


def structure(graph: Graph) -> list[Finding]:
    """The later rules look things up by name, so they wait until every name resolves."""
    return list(_names(graph)) or [
        *_routes(graph),
        *_direction(graph),
        *_loops(graph),
        *_convergence(graph),
    ]


def _uses(graph: Graph) -> Iterator[tuple[str, list[str], str]]:
    """Every reference in the graph: (what it names, the names, where it stands)."""
    for module in graph.knowledge:
        yield "actor", module.stewards + module.audience, f"knowledge {module.id}"
    for route in graph.routes:
        where = f"route {route.id}"
        yield "actor", [route.source, *route.targets], where
        yield "knowledge", route.carries + route.returns, where
        yield "route", [route.expects.via] if route.expects else [], where
    for loop in graph.loops:
        yield "actor", [binding.actor for binding in loop.actor_bindings], f"loop {loop.id}"
        yield "knowledge", loop.imports + loop.exports, f"loop {loop.id}"
    for point in graph.convergence:
        where = f"convergence {point.id}"
        yield "actor", [point.steward, *point.contributors], where
        yield "loop", [item.loop for item in point.inputs], where
        yield "knowledge", point.outputs + [k for i in point.inputs for k in i.knowledge], where


def _names(graph: Graph) -> Iterator[Finding]:
    declared = {
        "actor": [actor.id for actor in graph.actors],
        "knowledge": [module.id for module in graph.knowledge],
        "route": [route.id for route in graph.routes],
        "loop": [loop.id for loop in graph.loops],
        "convergence": [point.id for point in graph.convergence],
    }
    known = {what: dict.fromkeys(ids) for what, ids in declared.items()}
    for what, ids in declared.items():
        yield from repeated(what, ids)
    used: dict[str, set[str]] = defaultdict(set)
    for what, ids, where in _uses(graph):
        used[what].update(ids)
        yield from unresolved(what, ids, known[what], where)
    for what in ("actor", "knowledge"):
        for name in known[what]:
            if name not in used[what]:
                message = "Nothing in the graph refers to it. Connect it or remove it."
                yield error("declaration-unused", message, f"{what} {name}")


def _routes(graph: Graph) -> Iterator[Finding]:
    by_id = {route.id: route for route in graph.routes}
    for route in graph.routes:
        faults = []
        if route.source in route.targets:
            faults.append("A route can't address its own sender.")
        if len(route.targets) > graph.limits.max_fanout:
            faults.append(f"It addresses more than limits.maxFanout = {graph.limits.max_fanout}.")
        if route.expects:
            back = by_id[route.expects.via]
            if back.source not in route.targets or route.source not in back.targets:
                faults.append(f"Route {back.id} must lead from a target back to {route.source}.")
            if dropped := [name for name in route.returns if name not in back.carries]:
                faults.append(f"Its return route {back.id} must carry {listing(dropped)}.")
        elif route.returns:
            faults.append("A route with `returns` needs `expects.via`, the route back.")
        yield from (error("route-invalid", fault, f"route {route.id}") for fault in faults)


def _direction(graph: Graph) -> Iterator[Finding]:
    """Each actor takes mandatory direction on a subject from one source, and never in a ring."""
    orders: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for route in graph.routes:
        if route.intent == "direct" and route.obligation == "must":
            for name in route.carries:
                orders[name] += [(route.source, target) for target in route.targets]
    for name, edges in orders.items():
        for target, sources in adjacency((to, source) for source, to in edges).items():
            if len(set(sources)) > 1:
                message = f"{target} must obey {listing(sorted(set(sources)))}. Keep one of them."
                yield error("direction-conflict", message, f"knowledge {name}")
        if cycle := find_cycle(adjacency(edges)):
            message = f"Mandatory direction runs in a ring: {' -> '.join(cycle)}."
            yield error("direction-conflict", message, f"knowledge {name}")


def _loops(graph: Graph) -> Iterator[Finding]:
    for loop in graph.loops:
        where, pin = f"loop {loop.id}", loop.workflow_ref
        yield from repeated(where, (name for b in loop.actor_bindings for name in b.participants))
        if pin and not (pin.publisher_id and pin.version and pin.digest):
            message = "A published graph pins each workflow by publisherId, version and digest."
            yield error("workflow-unpinned", message, where)


def _convergence(graph: Graph) -> Iterator[Finding]:
    exports = {loop.id: loop.exports for loop in graph.loops}
    stewards = {module.id: module.stewards for module in graph.knowledge}
    delivered = {(name, to) for r in graph.routes for name in r.carries for to in r.targets}
    for point in graph.convergence:
        faults = []
        if len({item.loop for item in point.inputs}) < 2:
            faults.append("It needs inputs from at least two different loops.")
        for item in point.inputs:
            for name in item.knowledge:
                if name not in exports[item.loop]:
                    faults.append(f"Loop {item.loop} doesn't export {name}.")
                if (name, point.steward) not in delivered:
                    faults.append(f"No route carries {name} to the steward, {point.steward}.")
                if name in point.outputs:
                    faults.append(f"The output {name} is an unchanged input.")
        faults += [
            f"{point.steward} must also steward the output {name}."
            for name in point.outputs
            if point.steward not in stewards[name]
        ]
        yield from (error("convergence-invalid", f, f"convergence {point.id}") for f in faults)
