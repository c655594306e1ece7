"""A cartridge's needs, and its loop and context policy (ACX 8, 9), in plain words.

Real files stray from ACX's schemas, so each value is taken if it is there.
"""

from collections.abc import Mapping
from contextlib import suppress

from cartex.core.artifacts.cartridge.archive import StoredFile
from cartex.core.artifacts.cartridge.frontmatter import as_text
from cartex.core.artifacts.cartridge.package import HARNESS, LOOP_POLICY
from cartex.core.base.findings import Refused
from cartex.core.parsing.jsontext import dig

Rows = list[tuple[str, str]]
_RETRIEVAL = {
    "just_in_time": "It fetches context when it needs it.",
    "preload": "It loads its context at the start.",
    "hybrid": "It loads some context at the start, and fetches the rest when it needs it.",
}


def _document(files: Mapping[str, StoredFile], path: str) -> object:
    with suppress(KeyError, Refused):
        return files[path].read_json()
    return None


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _words(value: object, between: str = ", ") -> str:
    return between.join(str(item).replace("_", " ") for item in _items(value))


def _rows(values: dict[str, object]) -> Rows:
    return [(name, as_text(value)) for name, value in values.items() if value]


def harness_needs(files: Mapping[str, StoredFile]) -> Rows:
    needs = _document(files, HARNESS)
    window = dig(needs, "model", "minContextWindowTokens")

    def each(name: str, key: str) -> list[str]:
        return [str(dig(item, key)) for item in _items(dig(needs, name))]

    return _rows(
        {
            "Tool roles": each("requiredTools", "role"),
            "Optional roles": each("optionalTools", "role"),
            "Programs": each("externalTools", "bin"),
            "MCP revision": dig(needs, "mcp", "minProtocolRevision"),
            "Context tokens": None if window == 1 else window,
            "Files": dig(needs, "filesystem"),
            "Network": dig(needs, "network"),
        }
    )


def loop_policy(files: Mapping[str, StoredFile]) -> Rows:
    policy = _document(files, LOOP_POLICY)
    loop, context = dig(policy, "loop"), dig(policy, "context")
    turns, checks = dig(loop, "maxTurns"), dig(loop, "verification")
    budget, cut = (
        dig(context, "compaction", "targetTokenBudget"),
        dig(context, "toolResultTruncation", "maxTokens"),
    )
    stops = (
        _words([f"on {dig(stop, 'when')}: {dig(stop, 'action')}"])
        for stop in _items(dig(loop, "stopConditions"))
    )
    rows = _rows(
        {
            "Each turn": _words(dig(loop, "cycle"), ", then "),
            "Turns": turns and f"At most {turns}.",
            "Stops": "; ".join(stops),
            "Verifies with": dig(checks, "commands"),
            "Passes when": dig(checks, "passIntent"),
            "Sub-agents": len(_items(dig(loop, "subAgents"))),
            "Retrieval": _RETRIEVAL.get(str(dig(context, "retrieval"))),
            "Compacts": budget and f"To about {budget} tokens.",
            "Keeps": _words(dig(context, "compaction", "preserve")),
            "Drops": _words(dig(context, "compaction", "discard")),
            "Tool results": cut and f"Cut to {cut} tokens.",
            "Memory files": dig(context, "memoryFiles"),
            "Budget": dig(policy, "budget"),
        }
    )
    rules = _items(dig(policy, "rules"))
    return rows + [
        ("Rule", f"When {dig(rule, 'trigger')}: {dig(rule, 'action')}.") for rule in rules
    ]
