"""Compare two versions of an artifact that are already in memory, as `cartex diff` does.

The result has a patch for each part that changed. It also lists the facts that appeared or went
away: things that a reviewer should see, such as a network host or a script.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.description import Fact
from cartex.core.base.findings import Refused, error
from cartex.core.parsing.text import decode_any, is_binary
from cartex.core.reports import Reportable
from cartex.core.review.line_diff import unified_diff

if TYPE_CHECKING:
    from cartex.core.review.folder import PlainFolder

_MAX_DIFF_LINES = 200_000  # In both versions together. This limits memory and output.
_LABEL_BY_PREFIX = {
    "mode:": "the executable bit of ",
    "cartridge:acx.": "the cartridge's ",
    "cartridge:": "the cartridge's ",
    "file:": "the file ",
    "memory:": "the memory ",
    "capability:": "the capability ",
}


@dataclass(frozen=True, slots=True)
class Change:
    """One part of an artifact, such as a file or a JSON key, that differs between versions."""

    path: str
    status: Literal["added", "removed", "changed"]
    patch: list[str]
    """The lines of a unified diff, or one line saying why there is none."""

    @property
    def label(self) -> str:
        """Return the path for display, with a prefix such as `mode:` put into words."""
        prefix = next((prefix for prefix in _LABEL_BY_PREFIX if self.path.startswith(prefix)), None)
        return _LABEL_BY_PREFIX[prefix] + self.path.removeprefix(prefix) if prefix else self.path


@dataclass(frozen=True, slots=True)
class Diff(Reportable):
    """All the differences between two versions of an artifact."""

    new_facts: list[Fact]
    removed_facts: list[Fact]
    changes: list[Change]


def compare(old: Artifact, new: Artifact, *, patches: bool = True) -> Diff:
    """Return what changed from `old` to `new`. Raise `Refused` if they differ in kind.

    With `patches=False`, the changed parts are only listed, which is quicker.
    """
    if old.kind != new.kind:
        raise Refused(
            error("kind-unknown", f"A {old.kind.name} can't be compared with a {new.kind.name}.")
        )
    return _diff(old.comparable(), new.comparable(), old.facts(), new.facts(), patches)


def compare_folders(old: "PlainFolder", new: "PlainFolder") -> Diff:
    """Return what changed from one version of a plain folder to another."""
    return _diff(old.comparable(), new.comparable(), old.facts, new.facts, patches=True)


def _diff(
    before: dict[str, bytes],
    after: dict[str, bytes],
    old_facts: list[Fact],
    new_facts: list[Fact],
    patches: bool,
) -> Diff:
    changes = [
        Change(
            path,
            "added" if path not in before else "removed" if path not in after else "changed",
            _patch(before.get(path, b""), after.get(path, b"")) if patches else [],
        )
        for path in sorted(before.keys() | after.keys(), key=lambda path: (":" in path, path))
        if before.get(path) != after.get(path)
    ]
    with_hooks = {fact.path for fact in (*old_facts, *new_facts) if fact.kind == "hook"}
    changes.sort(key=lambda change: change.path not in with_hooks)
    return Diff(_only_in(new_facts, old_facts), _only_in(old_facts, new_facts), changes)


def _only_in(facts: list[Fact], other_facts: list[Fact]) -> list[Fact]:
    """Return the facts that the other list lacks. Moving to another line is no difference."""
    known = {(fact.kind, fact.detail, fact.path) for fact in other_facts}
    return [fact for fact in facts if (fact.kind, fact.detail, fact.path) not in known]


def _patch(before: bytes, after: bytes) -> list[str]:
    """Return a unified diff, or one line that says why none can be shown."""
    sizes = f"{len(before):,} bytes, now {len(after):,}"
    if is_binary(before) or is_binary(after):
        return [f"binary: {sizes}"]
    if before.count(b"\n") + after.count(b"\n") > _MAX_DIFF_LINES:
        return [f"too long to show: {sizes}"]
    patch = unified_diff(_lines(before), _lines(after))
    return patch or ([f"only its encoding or line ends: {sizes}"] if before and after else [])


def _lines(data: bytes) -> list[str]:
    text = decode_any(data).replace("\r\n", "\n").removesuffix("\n")
    return text.split("\n") if text else []
