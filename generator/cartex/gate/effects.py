"""List the effects of a pull request: how the registry that it leads to differs from the base's.

It compares the `items` of the two states, so the route by which a change came doesn't matter. A
changed file that accounts for no effect is itself an effect. This module writes nothing.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.paths import fold
from cartex.gate.items import EFFECT_KINDS, EffectKind, Item
from cartex.gate.pull_request import PullRequest
from cartex.gate.state import RegistryState

_PIPELINE_FOLDERS = (".github/", ".gitlab/")
_NOTES_BY_FILE_NAME = {
    ".gitlab-ci.yml": "which could alter this check",
    "codeowners": "which could alter who must review",
    **dict.fromkeys(
        (".gitattributes", ".gitmodules", ".lfsconfig"),
        "which could alter the bytes that git checks out",
    ),
}


@dataclass(frozen=True, slots=True)
class Effect:
    """One difference that merging would make. The field names are keys of `gate --json`."""

    kind: str
    subject: str
    """What differs, such as a release, a key or a setting."""
    change: Literal["added", "changed", "removed"]
    before: JsonObject | None
    after: JsonObject | None
    message: str
    """The difference in words. It may quote the pull request's text, so escape it."""
    where: str
    """The path in the registry that it comes from, or "" if there is none."""
    needs_review: bool


TITLES = {
    "pipeline": "Pipeline",
    **{name: kind.title for name, kind in EFFECT_KINDS.items()},
    "file": "Other files",
}
"""The heading of every kind, in the order of the report."""


def list_effects(
    pull_request: PullRequest, states: tuple[RegistryState, RegistryState] | None
) -> list[Effect]:
    """Compare the base's state with the merge's. Without `states`, list only the changed files."""
    effects: list[Effect] = []
    accounted_for: set[str] = set()
    for name, kind in EFFECT_KINDS.items():
        if states:
            before, after = ({item.subject: item for item in kind.items(each)} for each in states)
            for subject in sorted(before.keys() | after.keys()):
                old, new = before.get(subject), after.get(subject)
                if effect := _compare(name, kind, old, new):
                    effects.append(effect)
                    accounted_for.update(old.files if old else (), new.files if new else ())
    effects += _file_effects(pull_request, accounted_for)
    return sorted(effects, key=lambda effect: list(TITLES).index(effect.kind))


def _compare(name: str, kind: EffectKind, old: Item | None, new: Item | None) -> Effect | None:
    item = new or old
    before, after = old.values if old else None, new.values if new else None
    if item is None or before == after or (item.is_implied and not (old and new)):
        return None
    change = _change(before, after)
    headline = (new and new.headline) or f"The {item.subject} {_VERBS[change]}."
    message = f"{headline} {_details(before, after)}"
    needs_review = change not in kind.routine
    return Effect(name, item.subject, change, before, after, message, item.where, needs_review)


_VERBS = {"added": "is added", "changed": "changes", "removed": "is removed"}


def _change(before: object, after: object) -> Literal["added", "changed", "removed"]:
    return "added" if before is None else "removed" if after is None else "changed"


def _details(before: JsonObject | None, after: JsonObject | None) -> str:
    """Return the values that differ. Text is quoted, so that it can't pass for another value."""

    def show(value: object) -> str:
        return "none" if value is None else json.dumps(value, ensure_ascii=False)

    if before is None or after is None:
        parts = [f"{key}: {show(value)}" for key, value in (before or after or {}).items()]
    else:
        parts = [
            f"{key}: from {show(before.get(key))} to {show(after.get(key))}"
            for key in before | after
            if before.get(key) != after.get(key)
        ]
    return f"({'; '.join(parts)})"


def _file_effects(pull_request: PullRequest, accounted_for: set[str]) -> Iterator[Effect]:
    """Yield the changes to the pipeline's files, and to any file that accounts for no effect."""
    for path in pull_request.changed_paths:
        where = pull_request.merged.in_registry(path)
        old, new = (each.entries.get(path) for each in (pull_request.base, pull_request.merged))
        before, after = (
            {"type": entry.type, "object": entry.object_id} if entry else None
            for entry in (old, new)
        )
        change = _change(before, after)
        note = _NOTES_BY_FILE_NAME.get(fold(path).rpartition("/")[2])
        if not note and fold(f"{path}/").startswith(_PIPELINE_FOLDERS):
            note = "which could alter this check"
        if note:
            message = f"{path} changes, {note}."
            yield Effect("pipeline", path, change, before, after, message, where or "", True)
        elif not where or accounted_for.isdisjoint(
            [where, *map(str, PurePosixPath(where).parents)]
        ):
            types = " or ".join(dict.fromkeys(entry.type for entry in (old, new) if entry))
            message = f"The {types} {path} {_VERBS[change]}."
            if old and new and old.type != new.type:
                message = f"The {old.type} {path} changes its type to {new.type}."
            yield Effect("file", path, change, before, after, message, where or "", bool(where))
