"""A page for each release, and for each one that was taken down."""

from dataclasses import dataclass

from cartex.core import verification
from cartex.core.artifact import Artifact
from cartex.core.cartridge.artifact import Cartridge
from cartex.core.diff import compare
from cartex.core.digraph import adjacency
from cartex.core.exchange.root import ARTIFACTS
from cartex.core.kinds import Coordinate, kind_of_type
from cartex.core.level.check import level_sections
from cartex.core.reports import fact_sections
from cartex.core.search import corpus
from cartex.core.text import decode_losslessly, is_binary
from cartex.core.workflow.artifact import WorkflowDocument
from cartex.core.workflow.staffing import Candidate, Staffed, staff
from cartex.exchange.stamper import Stamper, page_path
from cartex.registry.admission import pinned_workflows
from cartex.registry.survey import Listing, Survey

_SKILL_TEXT, _FILE_TEXT, _LARGEST_FILE, _MOST_FILES = 90_000, 150_000, 40_000, 300
"""What one page shows, to stay small. The workbench shows the rest."""


@dataclass(frozen=True, slots=True)
class Link:
    relation: str
    label: str
    at: Coordinate | None
    """None if the other end is not in this Exchange."""


@dataclass(frozen=True, slots=True)
class ShownFile:
    path: str
    size: int
    executable: bool
    text: str | None


def write_artifact_pages(stamper: Stamper) -> None:
    found = stamper.found
    links = _links(found)
    for versions in found.versions.values():
        previous: tuple[Coordinate, Artifact] | None = None
        for at in reversed(versions):
            # The copy in the output was checked against what the survey verified.
            artifact = verification.read_artifact(
                (stamper.output.folder / ARTIFACTS / at.registry_path).read_bytes()
            )
            _write(stamper, found.listings[at], artifact, previous, links.get(at, []))
            previous = at, artifact
    for at, entry in found.ledger.entries.items():
        if entry.takedown:
            stamper.page(page_path(at), "tombstone.html", str(at), entry=entry)


def _write(
    stamper: Stamper,
    listing: Listing,
    artifact: Artifact,
    previous: tuple[Coordinate, Artifact] | None,
    links: list[Link],
) -> None:
    card = listing.card
    stamper.page(
        page_path(listing.at),
        "artifact.html",
        f"{card.name} {listing.at.version}",
        card.description,
        listing=listing,
        links=links,
        facts=fact_sections("What's inside", artifact.facts()),
        diagram=artifact.diagram(),
        levels=level_sections(listing.levels),
        seats=_seats(stamper.found, artifact),
        previous=previous[0] if previous else None,
        diff=compare(previous[1], artifact, patches=False) if previous else None,
        **(_cartridge_parts(artifact) if isinstance(artifact, Cartridge) else {}),
    )


def _seats(found: Survey, artifact: Artifact) -> list[Staffed]:
    if not isinstance(artifact, WorkflowDocument):
        return []
    candidates = (
        Candidate(
            at, str(listing.report.digest), listing.profile, found.ledger.lifecycle(at).status
        )
        for at, listing in found.listings.items()
        if listing.profile
    )
    return staff(artifact.model, candidates)


def _cartridge_parts(cartridge: Cartridge) -> dict[str, object]:
    skills, room = [], _SKILL_TEXT
    for document in corpus.inside(cartridge):
        if document.about["kind"] == "skill":
            text = document.body[0][1]
            skills.append(
                (document.title, document.description, text if len(text) <= room else None)
            )
            room -= len(skills[-1][2] or "")
    members = [
        (f"{skill.name}/{file.path}", file) for skill in cartridge.skills for file in skill.files
    ]
    files, room = [], _FILE_TEXT
    for path, file in members[:_MOST_FILES]:
        data = file.read() if file.size <= min(room, _LARGEST_FILE) else b"\0"
        shown = None if is_binary(data) else decode_losslessly(data)[0].lstrip("\ufeff")
        files.append(ShownFile(path, file.size, file.executable, shown))
        room -= len(shown or "")
    return {"skills": skills, "files": files, "more_files": len(members) - len(files)}


def _links(found: Survey) -> dict[Coordinate, list[Link]]:
    """Lineage and dependencies, from both ends. A pin counts only if its digest matches."""
    by_digest = {listing.report.digest: at for at, listing in found.listings.items()}
    pairs = []

    def relate(
        at: Coordinate, other: Coordinate | None, label: str, relation: str, inverse: str
    ) -> None:
        pairs.append((at, Link(relation, label, other)))
        if other:
            pairs.append((other, Link(inverse, str(at), at)))

    for at, listing in found.listings.items():
        for _, workflow, _ in pinned_workflows(listing.contents):
            relate(at, workflow, str(workflow), "Depends on", "Needed by")
        for seat in getattr(listing.contents, "participants", ()):
            if seat.rom_digest:
                pinned = by_digest.get(seat.rom_digest)
                relate(at, pinned, str(pinned or seat.rom_digest), "Depends on", "Needed by")
        for parent in getattr(listing.contents, "lineage", ()):
            series = (
                kind_of_type(parent["artifactType"]).name,
                parent["publisherId"],
                parent["id"],
            )
            matches = (
                v
                for v in found.versions.get(series, ())
                if found.listings[v].report.digest == parent["digest"]
            )
            match = next(matches, None)
            relate(
                at,
                match,
                str(match or "/".join(series[1:])),
                f"Parent ({parent['relation']})",
                f"Child ({parent['relation']})",
            )
    return adjacency(dict.fromkeys(pairs))
