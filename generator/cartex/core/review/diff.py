"""What changed between two versions of an artifact, with the new facts first."""

import difflib
from dataclasses import dataclass
from typing import Literal

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.description import Fact
from cartex.core.base.findings import Refused, error
from cartex.core.parsing.text import decode_losslessly, is_binary
from cartex.core.reports import Reportable

_LONGEST_PATCHED = 20_000  # Lines. difflib is quadratic at worst.
_LABELS = {
    "mode:": "the executable bit of ",
    "cartridge:acx.": "the cartridge's ",
    "cartridge:": "the cartridge's ",
    "file:": "the file ",
    "memory:": "the memory ",
    "capability:": "the capability ",
}


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    status: Literal["added", "removed", "changed"]
    patch: list[str]
    """Lines of a unified diff, or one line saying why there is none."""

    @property
    def label(self) -> str:
        """The path in words, where it names no file."""
        mark = next((mark for mark in _LABELS if self.path.startswith(mark)), None)
        return _LABELS[mark] + self.path.removeprefix(mark) if mark else self.path


@dataclass(frozen=True, slots=True)
class Diff(Reportable):
    new_facts: list[Fact]
    removed_facts: list[Fact]
    changes: list[Change]


def compare(old: Artifact, new: Artifact, *, patches: bool = True) -> Diff:
    if old.kind != new.kind:
        raise Refused(
            error("kind-unknown", f"A {old.kind.name} can't be compared with a {new.kind.name}.")
        )
    before, after = old.comparable(), new.comparable()
    changes = [
        Change(
            path,
            "added" if path not in before else "removed" if path not in after else "changed",
            _patch(before.get(path, b""), after.get(path, b"")) if patches else [],
        )
        for path in sorted(before.keys() | after.keys(), key=lambda path: (":" in path, path))
        if before.get(path) != after.get(path)
    ]
    old_facts, new_facts = old.facts(), new.facts()
    return Diff(_only_in(new_facts, old_facts), _only_in(old_facts, new_facts), changes)


def _only_in(these: list[Fact], those: list[Fact]) -> list[Fact]:
    """A fact that merely moved to another line is not new."""
    known = {(fact.kind, fact.detail, fact.path) for fact in those}
    return [fact for fact in these if (fact.kind, fact.detail, fact.path) not in known]


def _patch(before: bytes, after: bytes) -> list[str]:
    sizes = f"{len(before):,} bytes, now {len(after):,}"
    if is_binary(before) or is_binary(after):
        return [f"binary: {sizes}"]
    old, new = (_lines(data) for data in (before, after))
    if len(old) + len(new) > _LONGEST_PATCHED:
        return [f"too long to show: {sizes}"]
    patch = list(difflib.unified_diff(old, new, n=2, lineterm=""))[2:]
    return patch or ([f"only its encoding or line ends: {sizes}"] if before and after else [])


def _lines(data: bytes) -> list[str]:
    text = decode_losslessly(data)[0].replace("\r\n", "\n").removesuffix("\n")
    return text.split("\n") if text else []
