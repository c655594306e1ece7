"""An Exchange's search index: the current version of each artifact, and the manual.

A large index has a settled part and a tail. The settled part is the registry as it stood after its
last whole batch of releases, in the order of their signing, and with all of them active. The tail
has what differs today, and the top file hides what that replaces. So a new release or a new status
mostly leaves the settled files as they were, for the next build, for mirrors and for caches.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from cartex.builder.jobs import Desk, Job, key_of
from cartex.builder.output import Output
from cartex.builder.pages.shell import ASSETS
from cartex.builder.releases import Prepared
from cartex.core.base.coordinates import Coordinate
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.search import layout
from cartex.core.search.documents import Document
from cartex.core.search.indexing import (
    Analysed,
    Store,
    analyse,
    average_lengths,
    in_segments,
    write_segment,
    write_top,
)
from cartex.registry.survey import Survey

BATCH, FEWEST_BATCHES = 256, 8


class _Member(NamedTuple):
    coordinate: Coordinate
    status: str = "active"
    tier: str | None = None


@dataclass(frozen=True)
class SearchPlan:
    jobs: dict[int, Job]
    """One for each segment, by the number of its first document."""
    count: int
    hidden: dict[str, list[int]]

    def finish(self, segments: list[JsonObject], output: Output) -> str:
        """Write the top file, given what the jobs gave, and give back its name."""
        numbered = dict(zip(self.jobs, segments, strict=True))
        return write_top(numbered, self.count, self.hidden, _store(output))


def plan_search(survey: Survey, prepared: Mapping[str, Prepared]) -> SearchPlan:
    order = sorted(
        survey.releases,
        key=lambda coordinate: datetime.fromisoformat(
            str(survey.releases[coordinate].report.signed_at)
        ),
    )
    wanted = _wanted(survey, order)
    settled = _settled(survey, order) if len(order) > FEWEST_BATCHES * BATCH else wanted
    tail = [member for member in wanted if member not in settled]
    parts = [*(in_segments(list(settled)) or [[]]), *in_segments(tail)]

    manual = _manual()
    averages = average_lengths(
        prepared[member.coordinate.registry_path].lengths for member in parts[0]
    )
    jobs, first = {}, 0
    for part in parts:
        digests = [(survey.releases[coordinate].file.digest, *rest) for coordinate, *rest in part]
        arguments = (not first, part, averages)
        needs = [member.coordinate for member in part]
        key = key_of("segment", not first, digests, averages)
        jobs[first] = Job(_write_segment, arguments, key, needs, 50 + len(part))
        first += len(part) + (0 if first else len(manual))

    numbered = list(enumerate((*settled, *tail), len(manual)))
    hidden = {
        "kind:manual": list(range(len(manual))),
        "status:withdrawn": [n for n, member in numbered if member.status == "withdrawn"],
        layout.REPLACED: [n for n, member in numbered if member not in wanted],
    }
    return SearchPlan(jobs, first, hidden)


def _wanted(survey: Survey, order: list[Coordinate]) -> dict[_Member, None]:
    """The current version of each artifact, and a newer one that is withdrawn."""
    members = []
    for coordinate in order:
        if survey.is_latest(coordinate) or coordinate == survey.current(coordinate.series):
            release = survey.releases[coordinate]
            level = release.profile.level if release.profile else None
            members.append(
                _Member(coordinate, release.lifecycle.status, level.tier if level else None)
            )
    return dict.fromkeys(members)


def _settled(survey: Survey, order: list[Coordinate]) -> dict[_Member, None]:
    early = dict.fromkeys(order[: len(order) // BATCH * BATCH])
    return dict.fromkeys(
        _Member(coordinate)
        for coordinate in early
        if coordinate == next(filter(early.__contains__, survey.versions[coordinate.series]))
    )


def _write_segment(
    desk: Desk, with_manual: bool, members: list[_Member], averages: list[float]
) -> JsonObject:
    manual = [analyse(page) for page in _manual()] if with_manual else []

    def documents() -> Iterator[Analysed]:
        yield from manual
        for coordinate, status, tier in members:
            item: Analysed = desk.spooled(coordinate).analysed.claim()
            about = item.document.about | {"status": status} | ({"level": tier} if tier else {})
            yield item._replace(document=replace(item.document, about=about))

    return write_segment(documents, averages, _store(desk.output))


def _store(output: Output) -> Store:
    return lambda name, data: output.write(layout.file_path(name), data)


def _manual() -> list[Document]:
    return [
        Document(page["url"], page["title"], body=(("", page["text"]),), about={"kind": "manual"})
        for page in json.loads((ASSETS / "manual.json").read_bytes())
    ]
