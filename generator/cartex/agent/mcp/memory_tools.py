"""The MCP tools that take memories through their life cycle, one for each `cartex memory` command.

They call a `MemoryStore`, which applies the actor's grants, and reads and rewrites the store's file.
"""

from collections.abc import Callable
from typing import Annotated, Any

from mcp import types
from pydantic import Field

from cartex.agent.mcp.tools import Argument, ToolDefinition, json_result, shortened
from cartex.agent.memory.store import MemoryStore, ReviewStatus
from cartex.core.base.limits import LIMITS
from cartex.core.oacs.memory_history import LifeCycleStatus
from cartex.core.oacs.models import Depth, MemoryRecord
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import Model

_MAX_MEMORIES = 20


class MemoryObserveArguments(Model):
    """Record a raw trace of what happened. It is not recalled."""

    text: str
    scope: list[Argument] = []


class MemoryProposeArguments(MemoryObserveArguments):
    """Propose something to remember. It is not recalled until it is accepted."""

    depth: Annotated[Depth, Field(description="0 to 2 is a fact, and 3 to 5 a hypothesis.")] = 2
    tags: list[Argument] = []


class MemoryForgetArguments(Model):
    """Erase a memory's text for good."""

    id: Argument


class MemoryReviewArguments(MemoryForgetArguments):
    """Move a memory that is not accepted yet to a later state."""

    status: ReviewStatus


class MemoryAcceptArguments(MemoryForgetArguments):
    """Accept a proposed memory, once the user agrees. A hypothesis needs the ids of evidence."""

    evidence: list[Argument] = []


class MemoryCorrectArguments(MemoryForgetArguments):
    """Replace an accepted memory by one with other text."""

    text: str


class MemoryRetireArguments(MemoryForgetArguments):
    """Stop recalling a memory, and keep its text."""

    replaced_by: Argument | None = None


class MemoryRecallArguments(Model):
    """Find accepted memories. Never state one that is marked as a hypothesis as a fact."""

    query: Argument
    scope: list[Argument] = []
    limit: Annotated[int, Field(ge=1, le=_MAX_MEMORIES)] = 5


class MemoryListArguments(Model):
    """List the newest memories in one state, to review them. Only active ones are to be relied on."""

    status: LifeCycleStatus = "candidate"
    scope: list[Argument] = []


def memory_tools(store: MemoryStore) -> list[ToolDefinition]:
    """Return the tools that read and change the store."""

    def change(step: Callable[[Any], MemoryRecord]) -> Callable[[Any], types.CallToolResult]:
        return lambda arguments: json_result(_state_json(step(arguments)))

    def recall(given: MemoryRecallArguments) -> types.CallToolResult:
        if not store.path.exists():  # The first memory creates the file.
            return _memories_result([])
        return _memories_result(store.recall(given.query, scope=given.scope, limit=given.limit))

    def list_by_state(given: MemoryListArguments) -> types.CallToolResult:
        memories = store.memories(scope=given.scope) if store.path.exists() else []
        return _memories_result([m for m in memories[::-1] if m.lifecycle_status == given.status])

    observe = change(lambda given: store.observe(given.text, scope=given.scope))
    propose = change(lambda given: store.propose(**given.model_dump()))
    review = change(lambda given: store.review(given.id, given.status))
    accept = change(lambda given: store.accept(given.id, evidence=given.evidence))
    correct = change(lambda given: store.correct(given.id, given.text))
    retire = change(lambda given: store.retire(given.id, replaced_by=given.replaced_by))
    forget = change(lambda given: store.forget(given.id))
    return [
        ToolDefinition("memory_recall", MemoryRecallArguments, recall),
        ToolDefinition("memory_list", MemoryListArguments, list_by_state),
        ToolDefinition("memory_observe", MemoryObserveArguments, observe, "adds"),
        ToolDefinition("memory_propose", MemoryProposeArguments, propose, "adds"),
        ToolDefinition("memory_review", MemoryReviewArguments, review, "changes"),
        ToolDefinition("memory_accept", MemoryAcceptArguments, accept, "changes"),
        ToolDefinition("memory_correct", MemoryCorrectArguments, correct, "changes"),
        ToolDefinition("memory_retire", MemoryRetireArguments, retire, "changes"),
        ToolDefinition("memory_forget", MemoryForgetArguments, forget, "changes"),
    ]


def _state_json(memory: MemoryRecord) -> JsonObject:
    return {"id": memory.id, "status": memory.lifecycle_status}


def _memories_result(memories: list[MemoryRecord]) -> types.CallToolResult:
    """Return the first memories, whose texts share the room of one page."""
    shown = memories[:_MAX_MEMORIES]
    room = LIMITS.mcp_page_characters // max(1, len(shown))
    items = [
        _state_json(memory)
        | {"text": shortened(memory.content.text, room)}
        | ({"hypothesis": True} if memory.is_hypothesis else {})
        for memory in shown
    ]
    hidden = len(memories) - len(shown)
    return json_result({"memories": items} | ({"not_shown": hidden} if hidden else {}))
