"""Choose a cartridge for each participant of a workflow, and say why the others were not chosen.

A cartridge is an artifact that holds an agent's skills. A participant either pins one cartridge by
the digest of its signed part (its ROM), or has a slot, which states the role, capabilities and level
that a cartridge needs (ACX 14.2). A proven level is an independent verifier's signed rating.

The caller finds and verifies the cartridges. This module only compares their profiles.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from cartex.core.artifacts.staffing_profile import Profile
from cartex.core.artifacts.workflow.model import Participant, PinnedParticipant, Slot, Workflow
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digraph import adjacency
from cartex.core.base.messages import quoted
from cartex.core.base.versions import precedence
from cartex.core.level.rating import TIERS

_LEVELS_PER_TIER = 5


@dataclass(frozen=True, slots=True)
class TeamCandidate:
    """A release of a cartridge that is available to the workflow."""

    coordinate: Coordinate
    digest: str
    profile: Profile
    status: str = "active"
    """Whether the release is active, deprecated, superseded or withdrawn."""


@dataclass(frozen=True, slots=True)
class CandidateFit:
    """Whether one candidate meets the needs of one participant, and why."""

    at: Coordinate
    """The candidate's coordinate. The name of this field is a key in the `--json` output."""
    digest: str
    fits: bool
    reason: str


@dataclass(frozen=True, slots=True)
class Staffed:
    """The cartridge that was chosen for one participant, if any, and how each candidate fared."""

    alias: str
    required: bool
    chosen: Coordinate | None
    candidates: list[CandidateFit]
    """Every candidate. Those that fit come first, with the best at the top."""


def staff(workflow: Workflow, candidates: Iterable[TeamCandidate]) -> list[Staffed]:
    """Choose the best candidate that fits each participant. One may be chosen for several.

    An active release is preferred, then the highest proven level, then the first by name, and then
    its newest version. A withdrawn release never fits.
    """
    ranked = _best_first(candidates)
    return [_choose_for(*needs, ranked) for needs in _needs_of_participants(workflow)]


class CandidateIndex:
    """Candidates by what they offer, to serve many workflows without comparing each with them all."""

    def __init__(self, candidates: Iterable[TeamCandidate]) -> None:
        self._ranked = [each for each in _best_first(candidates) if each.status != "withdrawn"]
        self._by_offer = adjacency(
            (offer, candidate) for candidate in self._ranked for offer in set(_offers(candidate))
        )

    def best_fits(self, workflow: Workflow, most: int) -> list[Staffed]:
        """Return what `staff` does, but list only the first `most` of the candidates that fit."""
        return [
            _choose_for(*needs, list(islice(self._fitting(*needs), most)))
            for needs in _needs_of_participants(workflow)
        ]

    def _fitting(
        self, participant: Participant, capabilities: list[str], skills: list[str]
    ) -> Iterator[TeamCandidate]:
        """Only the candidates that meet the rarest of the needs are compared with the others."""
        wanted = _wanted_offers(participant, capabilities, skills)
        lists = (self._by_offer.get(offer, []) for offer in wanted)
        for candidate in min(lists, key=len, default=self._ranked):
            if not any(_objections(participant, candidate, capabilities, skills)):
                yield candidate


def _offers(candidate: TeamCandidate) -> Iterator[tuple[str, str]]:
    """Yield the keys under which the index lists a candidate."""
    profile = candidate.profile
    yield from (("digest", candidate.digest), ("role", profile.role))
    yield from (("skill", name) for name in profile.skills)
    yield from (("capability", name) for names in profile.capabilities for name in names)
    if profile.level:
        yield ("level", "proven")


def _wanted_offers(
    participant: Participant, capabilities: list[str], skills: list[str]
) -> Iterator[tuple[str, str]]:
    """Yield keys that every candidate which fits is listed under. One that doesn't may be, too."""
    yield from (("skill", name) for name in skills)
    yield from (("capability", name) for name in capabilities)
    if isinstance(participant, PinnedParticipant):
        yield ("digest", participant.rom_digest)
        return
    if participant.slot.role:
        yield ("role", participant.slot.role)
    if participant.slot.min_level:
        yield ("level", "proven")
    for need in participant.slot.capabilities:
        yield from (("capability", name) for name in (need.task_type, *need.stack))


def _best_first(candidates: Iterable[TeamCandidate]) -> list[TeamCandidate]:
    ranked = sorted(candidates, key=lambda c: precedence(c.coordinate.version), reverse=True)
    ranked.sort(  # The sort is stable, so newer versions stay first among equals.
        key=lambda c: (
            c.status != "active",
            -c.profile.level.level if c.profile.level else 1,
            c.coordinate.series,
        )
    )
    return ranked


def _needs_of_participants(
    workflow: Workflow,
) -> Iterator[tuple[Participant, list[str], list[str]]]:
    """Yield each participant, with the capabilities and the skills that its tasks need."""
    by_alias = adjacency((task.agent, task.requires) for task in workflow.tasks)
    for participant in workflow.participants:
        needs = by_alias.get(participant.alias, [])
        capabilities = dict.fromkeys(name for need in needs for name in need.capabilities)
        skills = dict.fromkeys(name for need in needs for name in need.skills)
        yield participant, list(capabilities), list(skills)


def _choose_for(
    participant: Participant,
    capabilities: list[str],
    skills: list[str],
    ranked: list[TeamCandidate],
) -> Staffed:
    fitting: list[CandidateFit] = []
    rejected: list[CandidateFit] = []
    for candidate in ranked:
        coordinate, digest = candidate.coordinate, candidate.digest
        if objections := dict.fromkeys(_objections(participant, candidate, capabilities, skills)):
            rejected.append(CandidateFit(coordinate, digest, False, "; ".join(objections)))
        elif fitting:
            reason = f"it fits, but ranks below {fitting[0].at}"
            fitting.append(CandidateFit(coordinate, digest, True, reason))
        else:
            reason = _reason_for_choice(participant, candidate)
            fitting.append(CandidateFit(coordinate, digest, True, reason))
    chosen = fitting[0].at if fitting else None
    return Staffed(participant.alias, participant.required, chosen, fitting + rejected)


def _reason_for_choice(participant: Participant, candidate: TeamCandidate) -> str:
    is_pinned = isinstance(participant, PinnedParticipant)
    reason = "it is the pinned ROM" if is_pinned else "it meets every need"
    if level := candidate.profile.level:
        reason += f", with level {level.level} proven by {level.issuer}"
    if candidate.status != "active":
        reason += f", though it is {candidate.status}"
    return reason


def _objections(
    participant: Participant, candidate: TeamCandidate, capabilities: list[str], skills: list[str]
) -> Iterator[str]:
    """Yield each reason why a candidate doesn't fit a participant, or the needs of its tasks."""
    profile = candidate.profile
    if isinstance(participant, PinnedParticipant) and candidate.digest != participant.rom_digest:
        yield "it is not the pinned ROM"
        return
    if candidate.status == "withdrawn":
        yield "it is withdrawn"
    if not isinstance(participant, PinnedParticipant):
        yield from _slot_objections(participant.slot, profile)
    task_types = {capability[0] for capability in profile.capabilities if capability}
    yield from (f"it lacks the capability {n}" for n in capabilities if n not in task_types)
    yield from (f"it lacks the skill {name}" for name in skills if name not in profile.skills)


def _slot_objections(slot: Slot, profile: Profile) -> Iterator[str]:
    if slot.role and profile.role != slot.role:
        yield f"its role is {quoted(profile.role)}, not {quoted(slot.role)}"
    for need in slot.capabilities:
        # A profile lists each capability as its task type, followed by the technologies of its stack.
        if not any(
            offered[:1] == [need.task_type] and set(need.stack) <= set(offered[1:])
            for offered in profile.capabilities
        ):
            stack = f" with {', '.join(need.stack)}" if need.stack else ""
            yield f"it lacks the capability {need.task_type}{stack}"
    if slot.min_level:
        tier = TIERS.index(slot.min_level.career_tier or TIERS[0])
        minimum = max(slot.min_level.acx_level or 0, _LEVELS_PER_TIER * tier)
        if profile.level is None:
            yield "it has no proven level"
        elif profile.level.level < minimum:
            yield f"its proven level is {profile.level.level}, below {minimum}"
