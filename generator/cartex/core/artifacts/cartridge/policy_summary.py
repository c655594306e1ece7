"""Summarise for display what a cartridge needs from its host, and how it asks to be run.

The sources are two JSON files in the cartridge: its harness requirements, and its loop and context
policy (sections 8 and 9 of the ACX specification). Real files often break ACX's schemas, so nothing
is validated here, and each value is shown if it is present. Nothing is enforced either.
"""

from collections.abc import Mapping
from contextlib import suppress

from cartex.core.artifacts.cartridge.archive import StoredFile
from cartex.core.artifacts.cartridge.frontmatter import as_text
from cartex.core.artifacts.cartridge.package import HARNESS, LOOP_POLICY
from cartex.core.base.findings import Refused
from cartex.core.parsing.jsontext import dig

Rows = list[tuple[str, str]]
"""The rows of a table, each with a label and a value."""
_RETRIEVAL = {
    "just_in_time": "It fetches context when it needs it.",
    "preload": "It loads its context at the start.",
    "hybrid": "It loads some context at the start, and fetches the rest when it needs it.",
}


def _read_json_or_none(files: Mapping[str, StoredFile], path: str) -> object:
    with suppress(KeyError, Refused):
        return files[path].read_json()
    return None


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _join_words(value: object, between: str = ", ") -> str:
    return between.join(str(item).replace("_", " ") for item in _as_list(value))


def _nonempty_rows(values: dict[str, object]) -> Rows:
    return [(name, as_text(value)) for name, value in values.items() if value]


def harness_needs(files: Mapping[str, StoredFile]) -> Rows:
    """Return rows for the tools, programs, model and access that the cartridge needs."""
    needs = _read_json_or_none(files, HARNESS)
    window = dig(needs, "model", "minContextWindowTokens")

    def values_of(name: str, key: str) -> list[str]:
        return [str(dig(item, key)) for item in _as_list(dig(needs, name))]

    return _nonempty_rows(
        {
            "Tool roles": values_of("requiredTools", "role"),
            "Optional roles": values_of("optionalTools", "role"),
            "Programs": values_of("externalTools", "bin"),
            "MCP revision": dig(needs, "mcp", "minProtocolRevision"),
            "Context tokens": None if window == 1 else window,
            "Files": dig(needs, "filesystem"),
            "Network": dig(needs, "network"),
        }
    )


def loop_policy(files: Mapping[str, StoredFile]) -> Rows:
    """Return rows for how the agent's loop should run and how its context should be managed."""
    policy = _read_json_or_none(files, LOOP_POLICY)
    loop, context = dig(policy, "loop"), dig(policy, "context")
    turns, checks = dig(loop, "maxTurns"), dig(loop, "verification")
    budget = dig(context, "compaction", "targetTokenBudget")
    result_limit = dig(context, "toolResultTruncation", "maxTokens")
    stops = (
        _join_words([f"on {dig(stop, 'when')}: {dig(stop, 'action')}"])
        for stop in _as_list(dig(loop, "stopConditions"))
    )
    rows = _nonempty_rows(
        {
            "Each turn": _join_words(dig(loop, "cycle"), ", then "),
            "Turns": turns and f"At most {turns}.",
            "Stops": "; ".join(stops),
            "Verifies with": dig(checks, "commands"),
            "Passes when": dig(checks, "passIntent"),
            "Sub-agents": len(_as_list(dig(loop, "subAgents"))),
            "Retrieval": _RETRIEVAL.get(str(dig(context, "retrieval"))),
            "Compacts": budget and f"To about {budget} tokens.",
            "Keeps": _join_words(dig(context, "compaction", "preserve")),
            "Drops": _join_words(dig(context, "compaction", "discard")),
            "Tool results": result_limit and f"Cut to {result_limit} tokens.",
            "Memory files": dig(context, "memoryFiles"),
            "Budget": dig(policy, "budget"),
        }
    )
    rules = _as_list(dig(policy, "rules"))
    return rows + [
        ("Rule", f"When {dig(rule, 'trigger')}: {dig(rule, 'action')}.") for rule in rules
    ]
