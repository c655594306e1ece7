"""Plan and write an Exchange's full-text search index, which covers its artifacts and the manual.

The index consists of segments, each written by one job into the build's staging folder, and a top
file that lists them. The manual's text is read from the package's assets. An Exchange with no pages
has no manual to link to, so its index leaves that out.

A large index has a stable part and a recent part. The stable part is the registry as it stood after
its last whole batch of releases, in the order of their signing, and with all of them active. The
recent part has what differs today, and the top file hides the documents that it replaces. So a new
release or status usually leaves the stable part's files unchanged, and the next build, mirrors and
HTTP caches can keep them.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from cartex.builder.cache.store import ReleaseCacheEntry
from cartex.builder.jobs import Job, JobContext, cache_key_of
from cartex.builder.output import OutputWriter
from cartex.builder.pages.shell import ASSETS
from cartex.core.base.coordinates import Coordinate
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.search import layout
from cartex.core.search.documents import Document
from cartex.core.search.indexing import (
    AnalysedDocument,
    StoreFile,
    analyse,
    average_lengths,
    in_segments,
    write_segment,
    write_top,
)
from cartex.registry.survey import Survey

BATCH_SIZE = 256
"""The stable part is rewritten once for this many new releases."""
MIN_BATCHES = 8
"""An index of no more than this many batches is not divided into two parts."""


class _IndexedRelease(NamedTuple):
    """A release, with the values that the index stores for it and that can change later."""

    coordinate: Coordinate
    status: str = "active"
    level_tier: str | None = None


@dataclass(frozen=True)
class SearchPlan:
    """The jobs that write the index's segments, and what is needed for its top file."""

    jobs: dict[int, Job]
    """A job for each segment, by the number of the segment's first document."""
    document_count: int
    hidden: dict[str, list[int]]
    """The numbers of the documents that a search leaves out by default, by the reason."""

    def write_top_file(self, segments: list[JsonObject], output: OutputWriter) -> str:
        """Write the top file from the values that the jobs returned, and return its name."""
        numbered = dict(zip(self.jobs, segments, strict=True))
        return write_top(numbered, self.document_count, self.hidden, _store_in(output))


def plan_search(
    survey: Survey, loaded: Mapping[str, ReleaseCacheEntry], *, has_manual: bool
) -> SearchPlan:
    """Divide the manual and the releases into segments, and return the jobs that write them."""
    oldest_first = sorted(
        survey.releases,
        key=lambda coordinate: datetime.fromisoformat(
            str(survey.releases[coordinate].report.signed_at)
        ),
    )
    current = _current_members(survey, oldest_first)
    is_large = len(oldest_first) > MIN_BATCHES * BATCH_SIZE
    stable = _stable_members(survey, oldest_first) if is_large else current
    stable_set, current_set = set(stable), set(current)
    recent = [member for member in current if member not in stable_set]
    # There is always a first segment, because that one also holds the manual.
    segments = [*(in_segments(stable) or [[]]), *in_segments(recent)]

    manual = _read_manual() if has_manual else []
    averages = average_lengths(
        loaded[member.coordinate.registry_path].field_lengths for member in segments[0]
    )
    jobs, next_number = {}, 0
    for members in segments:
        with_manual = has_manual and next_number == 0
        inputs = [
            (survey.releases[member.coordinate].file.digest, member.status, member.level_tier)
            for member in members
        ]
        jobs[next_number] = Job(
            _write_segment,
            (with_manual, members, averages),
            cache_key_of("segment", with_manual, inputs, averages),
            needs=[member.coordinate for member in members],
            cost=50 + len(members),
        )
        next_number += len(members) + (len(manual) if with_manual else 0)

    numbered = list(enumerate((*stable, *recent), len(manual)))
    hidden = {
        "kind:manual": list(range(len(manual))),
        "status:withdrawn": [number for number, member in numbered if member.status == "withdrawn"],
        layout.REPLACED: [number for number, member in numbered if member not in current_set],
    }
    return SearchPlan(jobs, next_number, hidden)


def _current_members(survey: Survey, oldest_first: list[Coordinate]) -> list[_IndexedRelease]:
    """Return the current version of each artifact, and its newest version if that is withdrawn."""
    current = set(map(survey.current, survey.versions))
    members = []
    for coordinate in oldest_first:
        release = survey.releases[coordinate]
        is_withdrawn = release.lifecycle.status == "withdrawn"
        if coordinate in current or (is_withdrawn and survey.is_latest(coordinate)):
            level = release.profile.level if release.profile else None
            tier = level.tier if level else None
            members.append(_IndexedRelease(coordinate, release.lifecycle.status, tier))
    return members


def _stable_members(survey: Survey, oldest_first: list[Coordinate]) -> list[_IndexedRelease]:
    """Return the newest version of each artifact among the whole batches, as if it were active."""
    batched = oldest_first[: len(oldest_first) // BATCH_SIZE * BATCH_SIZE]
    batched_set = set(batched)
    newest = {
        next((version for version in versions if version in batched_set), None)
        for versions in survey.versions.values()
    }
    return [_IndexedRelease(coordinate) for coordinate in batched if coordinate in newest]


def _write_segment(
    context: JobContext, with_manual: bool, members: list[_IndexedRelease], averages: list[float]
) -> JsonObject:
    """Write one segment's files, and return its entry for the top file."""
    manual = [analyse(page) for page in _read_manual()] if with_manual else []

    def documents() -> Iterator[AnalysedDocument]:
        yield from manual
        for coordinate, status, level_tier in members:
            item = context.spooled(coordinate).search_text.load()
            about = item.document.about | {"status": status}
            if level_tier:
                about["level"] = level_tier
            yield item._replace(document=replace(item.document, about=about))

    return write_segment(documents, averages, _store_in(context.output))


def _store_in(output: OutputWriter) -> StoreFile:
    return lambda name, data: output.write(layout.file_path(name), data)


def _read_manual() -> list[Document]:
    return [
        Document(page["url"], page["title"], body=(("", page["text"]),), about={"kind": "manual"})
        for page in json.loads((ASSETS / "manual.json").read_bytes())
    ]
