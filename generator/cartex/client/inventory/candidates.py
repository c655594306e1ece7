"""Find the published releases that an unmanaged skill may be a copy of, and compare it with them.

The catalog and the search index only suggest releases. Each is downloaded and verified before it is
compared. This module contacts Exchanges, reads the skill's files, and writes nothing to a project.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cartex.client.install.comparison import compare_skill
from cartex.client.install.content import InstallContent, content_of
from cartex.client.install.receipts import Receipt
from cartex.client.inventory.copies import check_files
from cartex.client.inventory.origins import differs_only_by_origin, read_instructions
from cartex.client.sources.exchange import OpenExchange
from cartex.core.artifacts.cartridge.frontmatter import read_skill_text
from cartex.core.artifacts.cartridge.skills import SKILL_FILE
from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Finding, Refused, warning
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.base.limits import LIMITS
from cartex.core.base.versions import precedence
from cartex.core.exchange.catalog import CatalogEntry

_SEARCH_HITS = 10
"""How many search results are tried, to find a skill in a cartridge that has another name."""


class Candidate(NamedTuple):
    """A release that has a skill of the same name, and how the installed skill differs from it."""

    exchange: OpenExchange
    release: CatalogEntry
    content: InstallContent
    differences: list[str]
    """One phrase for each. There are none if the skill is an exact copy."""
    unshared_lines: int
    """How many lines of the edited files only one of the two has."""


class CandidateFinder:
    """Compares skills with the releases of some Exchanges, and downloads each release once."""

    def __init__(self, exchanges: list[OpenExchange], only_owners: Collection[str]) -> None:
        self._exchanges, self._only_owners = exchanges, only_owners
        self._contents: dict[str, InstallContent | None] = {}
        self._publishers: dict[str, dict[str, list[str]]] = {}
        self.warnings: list[Finding] = []
        """Why a release could not be compared."""

    def candidates(self, skill: Path) -> list[Candidate]:
        """Return the nearest release first. Of two as near, one that is not withdrawn wins."""
        text = read_instructions(skill)
        names = list(dict.fromkeys(filter(None, (skill.name, text.text("name") if text else ""))))
        found = [
            candidate
            for exchange in self._exchanges
            for publisher, identifier in self._suggestions(exchange, names)
            for candidate in self._compare_versions(skill, names, exchange, publisher, identifier)
        ]
        return sorted(
            found,
            key=lambda each: (
                len(each.differences),
                each.unshared_lines,
                each.release.lifecycle.status == "withdrawn",
            ),
        )

    def _suggestions(self, exchange: OpenExchange, names: list[str]) -> list[tuple[str, str]]:
        """Return the publisher and id of each artifact that may have a skill of one of these names."""
        if self._only_owners:
            return [(each.partition("/")[0], each.partition("/")[2]) for each in self._only_owners]
        if exchange.location not in self._publishers:
            self._publishers[exchange.location] = exchange.reading(
                lambda: adjacency((entry.id, entry.publisher) for entry in exchange.catalog)
            )
        by_id = self._publishers[exchange.location]
        owners = {(publisher, name) for name in names for publisher in by_id.get(name, ())}
        for hit in exchange.search(names[-1].replace(":", " "), _SEARCH_HITS):
            owners.add((str(hit.document.about.get("publisher")), str(hit.id)))
        return sorted(owners)

    def _compare_versions(
        self, skill: Path, names: list[str], exchange: OpenExchange, publisher: str, identifier: str
    ) -> Iterator[Candidate]:
        """Yield a candidate for each version that has the skill, the newest first."""
        releases = [e for e in exchange.versions(publisher, identifier) if e.kind == CARTRIDGE.name]
        for release in sorted(releases, key=lambda each: precedence(each.version), reverse=True):
            if (content := self._content(exchange, release)) is None:
                continue
            name = next((name for name in names if name in content.receipts), None)
            if name:
                yield Candidate(exchange, release, content, *_compare(skill, name, content))
            elif identifier not in names and not self._only_owners:
                return  # The search found its newest version for another reason.

    def _content(self, exchange: OpenExchange, release: CatalogEntry) -> InstallContent | None:
        key = f"{release.coordinate} {release.digest} {release.keyid}"
        if key not in self._contents:
            try:
                self._contents[key] = content_of(exchange.download(release).verified)
            except Refused as refusal:
                self._contents[key] = None
                message = f"It was not compared: {refusal.findings[0].message}"
                code, where = refusal.findings[0].code, str(release.coordinate)
                self.warnings.append(warning(code, message, where))
        return self._contents[key]


def _compare(skill: Path, name: str, content: InstallContent) -> tuple[list[str], int]:
    """Compare a skill with the one called `name` in a release, as `Candidate` reports it."""
    found = compare_skill(content.receipts[name], skill)
    differences = [] if name == skill.name else [f"its folder is not called {name}"]
    unshared_lines = 0
    for path in found.edited:
        signed = content.readers[f"{name}/{path}"]()
        if path == SKILL_FILE and _has_only_origin_added(skill, signed):
            differences.append(f"{path} differs only in the layout or origin in its frontmatter")
            continue
        differences.append(f"{path} is changed")
        if _is_comparable(skill / path):
            lines = (skill / path).read_bytes().splitlines()
            unshared_lines += len(set(lines) ^ set(signed.splitlines()))
    differences += [f"{path} is added" for path in found.added]
    differences += [f"{path} is missing" for path in found.missing]
    if not differences:  # A cartridge is installed whole, so its other skills must be here too.
        differences += [
            f"its skill {other} is missing or changed"
            for other, receipt in content.receipts.items()
            if other != name and not _is_copy(skill.parent / other, receipt)
        ]
    return differences, unshared_lines


def _is_comparable(file: Path) -> bool:
    return not file.is_symlink() and file.is_file() and file.stat().st_size <= LIMITS.document_bytes


def _is_copy(skill: Path, receipt: Receipt) -> bool:
    return not check_files(skill.parent, {skill.name: receipt}).changed


def _has_only_origin_added(skill: Path, signed: bytes) -> bool:
    with suppress(Refused):
        installed = read_instructions(skill)
        return installed is not None and differs_only_by_origin(installed, read_skill_text(signed))
    return False
