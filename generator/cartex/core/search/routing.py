"""Choose the one skill that should handle a request, or say why no skill clearly wins.

It searches the documents that it is given, in memory. It runs no skill, and asks no language model.
"""

from dataclasses import dataclass, field, replace

from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Reportable
from cartex.core.search.choosing import Choice
from cartex.core.search.documents import Document
from cartex.core.search.index import SearchIndex


@dataclass(frozen=True, slots=True)
class RoutingDecision(Reportable):
    """The skill that was chosen and the artifact that holds it, or why none was chosen."""

    ok: bool
    """Whether a skill was chosen."""
    reason: str
    skill: str | None = None
    publisher: str | None = None
    artifact: str | None = None
    version: str | None = None
    candidates: list[JsonObject] = field(default_factory=list)
    """The skills that matched best, with their scores, whether or not one was chosen."""


def route(request: str, documents: list[Document]) -> RoutingDecision:
    """Return which of the skills among `documents` should handle `request`, if one clearly wins."""
    choice = SearchIndex.from_documents(skills_among(documents)).choose(request)
    return decision_of(choice, [hit.document for hit in choice.candidates])


def skills_among(documents: list[Document]) -> list[Document]:
    """Return the skills, each with its `SKILL.md` alone, since only that says when to use it."""
    return [replace(d, body=d.body[:1]) for d in documents if d.about.get("kind") == "skill"]


def decision_of(choice: Choice, skills: list[Document]) -> RoutingDecision:
    """Return the report of `choice`. `skills` has the skill that each candidate stands for."""
    candidates = [
        {"skill": skill.id, "artifact": skill.about.get("artifact"), "score": hit.score}
        for skill, hit in zip(skills, choice.candidates, strict=True)
    ]
    if not choice.winner:
        return RoutingDecision(False, choice.reason, candidates=candidates)
    publisher, artifact, version = (
        skills[0].about[k] for k in ("publisher", "artifact", "version")
    )
    return RoutingDecision(
        True, choice.reason, skills[0].id, publisher, artifact, version, candidates
    )
