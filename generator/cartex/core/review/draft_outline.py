"""List, add and remove the nodes and edges of a draft, for the Studio's diagram.

A node is a plan's step, a workflow's node or a graph's actor. An edge is an entry of a step's
`after`, a workflow's edge, or one target of a graph's route. A draft that is being edited often
breaks its schema, so these classes work on the parsed document, and skip what they can't read.
They change that document in place, and do no I/O.
"""

from abc import ABC, abstractmethod
from collections.abc import Container
from dataclasses import dataclass
from itertools import count
from typing import Any, ClassVar

from cartex.core.base.findings import UsageError
from cartex.core.base.messages import quoted
from cartex.core.parsing.jsontext import JsonObject

JsonPath = list[str | int]
"""The keys and list indexes that lead to one value in a document."""


@dataclass(frozen=True, slots=True)
class DraftNode:
    """A node of a draft, and where the document holds it."""

    id: str
    path: JsonPath


@dataclass(frozen=True, slots=True)
class DraftEdge:
    """An edge of a draft, and the path of the object that declares it."""

    source: str
    target: str
    path: JsonPath


def _objects(holder: JsonObject, key: str) -> list[tuple[int, JsonObject]]:
    """Return each object in the list under `key`, with its index."""
    items = holder.get(key)
    numbered = enumerate(items if isinstance(items, list) else [])
    return [(index, item) for index, item in numbered if isinstance(item, dict)]


def _names(value: Any) -> list[str]:
    """Return the names in a list, or the one name that stands in a list's place."""
    items = value if isinstance(value, list) else [value]
    return list(dict.fromkeys(str(item) for item in items if type(item) in (str, int)))


def _append(holder: JsonObject, key: str, item: JsonObject) -> None:
    if not isinstance(items := holder.get(key) or [], list):
        raise UsageError(f"{quoted(key)} must be a list. Correct it in the text first.")
    holder[key] = [*items, item]


def _drop_name(holder: JsonObject, key: str, name: str) -> None:
    """Remove `name` from the names under `key`. Remove the key too if no name is left."""
    if name in (names := _names(holder.get(key))):
        holder[key] = [other for other in names if other != name]
        if not holder[key]:
            del holder[key]


def _unused(stem: str, taken: Container[Any]) -> str:
    return next(name for number in count(1) if (name := f"{stem}-{number}") not in taken)


class DraftOutline(ABC):
    """The nodes and edges of one draft. Each kind of artifact has a subclass."""

    node_types: ClassVar[tuple[str, ...]]
    """The types of node that can be added."""
    nodes_key: str

    def __init__(self, document: JsonObject) -> None:
        self.body = document
        """The object that holds the list of nodes."""
        self.body_path: JsonPath = []

    def nodes(self) -> list[DraftNode]:
        """Return the nodes that have an id."""
        return [
            DraftNode(name, [*self.body_path, self.nodes_key, index])
            for index, fields in _objects(self.body, self.nodes_key)
            for name in _names(self._id_of(index, fields))[:1]
        ]

    def edges(self) -> list[DraftEdge]:
        """Return the edges between known nodes, in the order in which the diagram draws them."""
        known = {node.id for node in self.nodes()}
        return [edge for edge in self._declared_edges() if {edge.source, edge.target} <= known]

    def add_node(self, node_type: str, name: str = "") -> str:
        """Add a node that fits the schema, and return its id. Without `name`, make one up."""
        taken = {node.id for node in self.nodes()}
        if name in taken:
            raise UsageError(f"The name {quoted(name)} is taken. Choose another.")
        name = name or _unused(node_type.split()[-1], taken)
        _append(self.body, self.nodes_key, {"id": name} | self._new_node(node_type, name))
        return name

    def remove_node(self, name: str) -> None:
        """Remove a node, and the edges to and from it."""
        index = self._index(name)
        for edge in reversed(self._declared_edges()):
            if name in (edge.source, edge.target):
                self._remove_edge(edge)
        self._forget_node(name)
        del self.body[self.nodes_key][index]

    def add_edge(self, source: str, target: str) -> None:
        """Add an edge between two nodes, unless there is one already."""
        if self._index(source) == self._index(target):
            raise UsageError("An edge needs two different nodes.")
        if any((edge.source, edge.target) == (source, target) for edge in self.edges()):
            raise UsageError(f"{quoted(source)} already leads to {quoted(target)}.")
        self._add_edge(source, target)

    def remove_edge(self, source: str, target: str, path: JsonPath) -> None:
        """Remove one of the edges that `edges` lists."""
        if (edge := DraftEdge(source, target, path)) not in self.edges():
            raise UsageError("That edge is no longer in the draft.")
        self._remove_edge(edge)

    def _index(self, name: str) -> int:
        for node in self.nodes():
            if node.id == name:
                return int(node.path[-1])
        raise UsageError(f"{quoted(name)} is no longer in the draft.")

    def _id_of(self, index: int, fields: JsonObject) -> Any:
        return fields.get("id")

    def _first(self, key: str, field: str) -> Any:
        """Return a field of the first object under `key`, for a new node or edge to refer to."""
        return next((item.get(field) for _, item in _objects(self.body, key)), "choose-one")

    @abstractmethod
    def _declared_edges(self) -> list[DraftEdge]: ...

    @abstractmethod
    def _new_node(self, node_type: str, name: str) -> JsonObject: ...

    @abstractmethod
    def _add_edge(self, source: str, target: str) -> None: ...

    @abstractmethod
    def _remove_edge(self, edge: DraftEdge) -> None: ...

    @abstractmethod
    def _forget_node(self, name: str) -> None:
        """Update whatever else refers to a node that is about to be removed."""


class _PlanOutline(DraftOutline):
    node_types = ("step",)

    def __init__(self, document: JsonObject) -> None:
        super().__init__(document)
        if "schemaVersion" in document and isinstance(document.get("plan"), dict):
            self.body, self.body_path = document["plan"], ["plan"]
        self.nodes_key = "steps" if self.body.get("nodes") is None else "nodes"

    def _id_of(self, index: int, fields: JsonObject) -> Any:
        return f"step_{index + 1}" if fields.get("id") in (None, "") else fields["id"]

    def _step(self, path: JsonPath) -> Any:
        return self.body[self.nodes_key][path[-1]]

    def _declared_edges(self) -> list[DraftEdge]:
        return [
            DraftEdge(parent, node.id, node.path)
            for node in self.nodes()
            for parent in _names(self._step(node.path).get("after"))
        ]

    def _new_node(self, node_type: str, name: str) -> JsonObject:
        # A plan that has a deadline can't meet it if a step has no timeout.
        return {"action": "name_a_tool"} | (
            {"timeout_ms": 1000} if "deadline_ms" in self.body else {}
        )

    def _add_edge(self, source: str, target: str) -> None:
        step = self._step([self._index(target)])
        step["after"] = [*_names(step.get("after")), source]

    def _remove_edge(self, edge: DraftEdge) -> None:
        _drop_name(self._step(edge.path), "after", edge.source)

    def _forget_node(self, name: str) -> None:
        removed = self._index(name)
        for index, step in _objects(self.body, self.nodes_key):
            _drop_name(step, "authorizes", name)
            if index > removed:  # A step with no id is named by its position, which now changes.
                step["id"] = self._id_of(index, step)


class _WorkflowOutline(DraftOutline):
    node_types = ("task", "exclusive gateway", "parallel gateway", "inclusive gateway", "end event")
    nodes_key = "nodes"

    def _declared_edges(self) -> list[DraftEdge]:
        return [
            DraftEdge(str(edge.get("from")), str(edge.get("to")), ["edges", index])
            for index, edge in _objects(self.body, "edges")
        ]

    def _new_node(self, node_type: str, name: str) -> JsonObject:
        variant, _, base_type = node_type.rpartition(" ")
        if variant:
            return {"type": base_type, base_type: variant}
        return {
            "type": "task",
            "agent": self._first("participants", "alias"),
            "action": "Say what is to be done",
            "completion": {"type": "artifact", "produces": name},
        }

    def remove_node(self, name: str) -> None:
        """Remove a node and its edges. If it is the start, the node after it becomes the start."""
        successors = [edge.target for edge in self.edges() if edge.source == name != edge.target]
        super().remove_node(name)
        if self.body.get("start") == name and successors:
            self.body["start"] = successors[0]

    def _add_edge(self, source: str, target: str) -> None:
        _append(self.body, "edges", {"from": source, "to": target})

    def _remove_edge(self, edge: DraftEdge) -> None:
        del self.body["edges"][edge.path[-1]]

    def _forget_node(self, name: str) -> None:
        """Do nothing, because only edges and `start` refer to a node."""


class _GraphOutline(DraftOutline):
    node_types = ("agent", "human", "group", "service")
    nodes_key = "actors"

    def _declared_edges(self) -> list[DraftEdge]:
        return [
            DraftEdge(str(route.get("from")), target, ["routes", index])
            for index, route in _objects(self.body, "routes")
            for target in _names(route.get("to"))
        ]

    def _new_node(self, node_type: str, name: str) -> JsonObject:
        return {"kind": node_type, "description": "Say what this actor is responsible for."}

    def _add_edge(self, source: str, target: str) -> None:
        taken = [route.get("id") for _, route in _objects(self.body, "routes")]
        route = {
            "id": _unused("route", taken),
            "from": source,
            "to": [target],
            "intent": "inform",
            "obligation": "may",
            "purpose": "Say what this route is for.",
            "carries": [self._first("knowledge", "id")],
            "triggers": [{"type": "manual"}],
        }
        _append(self.body, "routes", route)

    def _remove_edge(self, edge: DraftEdge) -> None:
        route = self.body["routes"][edge.path[-1]]
        _drop_name(route, "to", edge.target)
        if "to" not in route:
            del self.body["routes"][edge.path[-1]]

    def _forget_node(self, name: str) -> None:
        # A sole steward stays, so that a finding asks who is to take over.
        for _, knowledge in _objects(self.body, "knowledge"):
            _drop_name(knowledge, "audience", name)
            if len(_names(knowledge.get("stewards"))) > 1:
                _drop_name(knowledge, "stewards", name)
        for _, point in _objects(self.body, "convergence"):
            _drop_name(point, "contributors", name)


OUTLINES: dict[str, type[DraftOutline]] = {
    "plan": _PlanOutline,
    "workflow": _WorkflowOutline,
    "graph": _GraphOutline,
}
"""The class for each kind of artifact that the Studio edits."""
