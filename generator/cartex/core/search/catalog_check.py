"""Find the skills of a catalog that can't be told apart, or that miss their own trigger examples.

A publisher can then fix a description before it fails in use. This module searches the documents
that it is given, in memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from cartex.core.base.findings import Finding
from cartex.core.reports import Reportable
from cartex.core.search.documents import Document
from cartex.core.search.index import SearchIndex
from cartex.core.search.triggers import TriggerExample

_MAX_RIVALS = 5
_RIVAL_SHARE = 0.7
"""A skill is a rival if its score for another's description is over this share of the other's own."""


class CatalogSkill(NamedTuple):
    """A skill to check. Its document's id is the name by which the report calls it."""

    document: Document
    examples: list[TriggerExample]


@dataclass(frozen=True, slots=True)
class LookAlike:
    """A skill whose description fits other skills nearly as well as it fits the skill itself."""

    skill: str
    rivals: list[str]


@dataclass(frozen=True, slots=True)
class MissedExample:
    """A trigger example whose outcome is not the one that its skill asks for."""

    skill: str
    request: str
    should_trigger: bool
    best_match: str | None
    """The skill that ranks first for the request, if any matches."""


@dataclass(frozen=True, slots=True)
class CatalogCheck(Reportable):
    """What is wrong with how a catalog's skills are found."""

    ok: bool
    skills: int
    examples: int
    look_alikes: list[LookAlike]
    missed_examples: list[MissedExample]
    findings: list[Finding]
    """Why some skills or examples could not be read, and so were not checked."""


def check_catalog(skills: list[CatalogSkill], unreadable: list[Finding]) -> CatalogCheck:
    """Return the report on `skills`. It doesn't pass if anything was `unreadable`."""
    look_alikes, missed = list(_look_alikes(skills)), list(_missed_examples(skills))
    ok = not (look_alikes or missed or unreadable)
    examples = sum(len(skill.examples) for skill in skills)
    return CatalogCheck(ok, len(skills), examples, look_alikes, missed, unreadable)


def _look_alikes(skills: list[CatalogSkill]) -> Iterator[LookAlike]:
    """Yield the skills that have close rivals even if the request is their own description.

    Only descriptions are compared, because a host reads no further before it chooses a skill.
    """
    documents = [skill.document for skill in skills]
    index = SearchIndex.from_documents(
        Document(number, description=document.description)
        for number, document in enumerate(documents)
    )
    for number, document in enumerate(documents):
        hits = index.choose(document.description, _MAX_RIVALS + 1).candidates
        least = _RIVAL_SHARE * next((hit.score for hit in hits if hit.id == number), 0)
        rivals = [hit.id for hit in hits if hit.id != number and hit.score > least]
        if rivals:
            yield LookAlike(document.id, [documents[rival].id for rival in rivals[:_MAX_RIVALS]])


def _missed_examples(skills: list[CatalogSkill]) -> Iterator[MissedExample]:
    """Yield the examples that rank another skill first, and the negative ones that are routed."""
    index = SearchIndex.from_documents(
        replace(skill.document, id=number) for number, skill in enumerate(skills)
    )
    for number, (document, examples) in enumerate(skills):
        for request, should_trigger in examples:
            choice = index.choose(request)
            best = choice.candidates[0].id if choice.candidates else None
            is_chosen = choice.winner is not None and best == number
            if best != number if should_trigger else is_chosen:
                best_match = None if best is None else skills[best].document.id
                yield MissedExample(document.id, request, should_trigger, best_match)
