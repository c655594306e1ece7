"""Gather the skills of a catalog with their trigger examples, for `cartex route --check`.

A catalog is any mix of plain folders of skills, cartridges and Exchanges. This module reads those
folders and files, and downloads the current cartridges of an Exchange. It installs nothing.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from cartex.agent.search_inputs import SearchInputs
from cartex.author.conform import read_skill
from cartex.author.discover import find_skills
from cartex.author.tree import read_tree
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.base.findings import Finding, Refused, UsageError
from cartex.core.exchange.merkle import ROOT_FILE
from cartex.core.search import corpus, routing
from cartex.core.search.catalog_check import CatalogCheck, CatalogSkill, check_catalog
from cartex.core.search.documents import Document
from cartex.core.search.triggers import may_hold_examples, read_examples
from cartex.core.trust.context import Context
from cartex.system.files import located


def check_sources(locations: Iterable[str], context: Context) -> CatalogCheck:
    """Return the report on all the skills in `locations`. Raise `UsageError` if they have none."""
    catalog, signed = _Catalog(), []
    for location in locations:
        if Path(location).is_dir() and not Path(location, ROOT_FILE).exists():
            catalog.add_folder(Path(location))
        else:
            signed.append(location)
    inputs = SearchInputs.open(signed, context)
    inputs.download_best_matches("", ["cartridge"], sys.maxsize)
    for artifact in inputs.artifacts:
        if isinstance(artifact, Cartridge):
            catalog.add_cartridge(artifact)
    if not (catalog.skills or catalog.unreadable):
        raise UsageError("There is no skill to check. Name a folder, a cartridge or an Exchange.")
    return check_catalog(catalog.with_distinct_names(), catalog.unreadable)


@dataclass
class _Catalog:
    skills: list[CatalogSkill] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    """Where each of the skills is."""
    unreadable: list[Finding] = field(default_factory=list)

    def add_folder(self, root: Path) -> None:
        folders, _ = find_skills(read_tree(root))
        for folder in folders:
            try:
                skill = read_skill(folder)
            except Refused as refusal:
                self.unreadable += refusal.findings
                continue
            description, body = skill.text.text("description"), (("", skill.text.body),)
            files = {path: file.read for path, file in folder.files.items()}
            document = Document(skill.name, skill.name, description, body=body)
            self._add(document, (root / folder.prefix).as_posix(), files)

    def add_cartridge(self, cartridge: Cartridge) -> None:
        skills = {skill.name: skill for skill in cartridge.skills}
        owner = f"{cartridge.identity.publisher}/{cartridge.identity.id}"
        for document in routing.skills_among(corpus.documents_inside(cartridge)):
            files = {file.path: file.read for file in skills[document.id].files}
            self._add(document, f"{owner}/{document.id}", files)

    def with_distinct_names(self) -> list[CatalogSkill]:
        """Return the skills. Those that share a name are called by their places instead."""
        uses = Counter(skill.document.id for skill in self.skills)
        return [
            CatalogSkill(
                replace(document, id=place) if uses[document.id] > 1 else document, examples
            )
            for (document, examples), place in zip(self.skills, self.places, strict=True)
        ]

    def _add(
        self, document: Document, place: str, files: Mapping[str, Callable[[], bytes]]
    ) -> None:
        examples = []
        for path in filter(may_hold_examples, files):
            try:
                with located(f"{place}/{path}"):
                    examples += read_examples(files[path](), document.id)
            except Refused as refusal:
                self.unreadable += refusal.findings
        self.skills.append(CatalogSkill(document, list(dict.fromkeys(examples))))
        self.places.append(place)
