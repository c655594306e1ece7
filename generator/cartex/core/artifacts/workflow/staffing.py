"""Fill a workflow's seats from cartridges, and say why each was chosen or not (ACX 14.2)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cartex.core.artifacts.staffing_profile import Profile
from cartex.core.artifacts.workflow.model import Participant, PinnedParticipant, Slot, Workflow
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.messages import quoted
from cartex.core.base.versions import precedence
from cartex.core.level.rating import TIERS


@dataclass(frozen=True, slots=True)
class TeamCandidate:
    at: Coordinate
    digest: str
    profile: Profile
    status: str = "active"


@dataclass(frozen=True, slots=True)
class CandidateFit:
    at: Coordinate
    digest: str
    fits: bool
    reason: str


@dataclass(frozen=True, slots=True)
class Staffed:
    alias: str
    required: bool
    chosen: Coordinate | None
    candidates: list[CandidateFit]
    """Those that fit come first, the best at the top."""


def staff(workflow: Workflow, candidates: Iterable[TeamCandidate]) -> list[Staffed]:
    """Of those that fit: an active one, then the highest proven level, then the newest version."""
    ranked = sorted(candidates, key=lambda c: precedence(c.at.version), reverse=True)
    ranked.sort(
        key=lambda c: (
            c.status != "active",
            -c.profile.level.level if c.profile.level else 1,
            c.at.series,
        )
    )
    return [_fill(seat, workflow, ranked) for seat in workflow.participants]


def _fill(seat: Participant, workflow: Workflow, ranked: list[TeamCandidate]) -> Staffed:
    tasks = [task.requires for task in workflow.tasks if task.agent == seat.alias]
    needed = dict.fromkeys(name for task in tasks for name in task.capabilities)
    skills = dict.fromkeys(name for task in tasks for name in task.skills)
    fitting: list[CandidateFit] = []
    others = []
    for candidate in ranked:
        profile = candidate.profile
        faults = ["it is withdrawn"] * (candidate.status == "withdrawn")
        if not isinstance(seat, PinnedParticipant):
            faults += _slot_faults(seat.slot, profile)
        elif candidate.digest != seat.rom_digest:
            others.append(
                CandidateFit(candidate.at, candidate.digest, False, "it is not the pinned ROM")
            )
            continue
        has = {capability[0] for capability in profile.capabilities if capability}
        faults += (f"it lacks the capability {name}" for name in needed if name not in has)
        faults += (f"it lacks the skill {name}" for name in skills if name not in profile.skills)
        if faults:
            others.append(
                CandidateFit(
                    candidate.at, candidate.digest, False, "; ".join(dict.fromkeys(faults))
                )
            )
        else:
            reason = (
                f"it fits, but ranks below {fitting[0].at}" if fitting else _merits(seat, candidate)
            )
            fitting.append(CandidateFit(candidate.at, candidate.digest, True, reason))
    return Staffed(seat.alias, seat.required, fitting[0].at if fitting else None, fitting + others)


def _merits(seat: Participant, candidate: TeamCandidate) -> str:
    level = candidate.profile.level
    why = "it is the pinned ROM" if isinstance(seat, PinnedParticipant) else "it meets every need"
    why += f", with level {level.level} proven by {level.issuer}" if level else ""
    return why + (f", though it is {candidate.status}" if candidate.status != "active" else "")


def _slot_faults(slot: Slot, profile: Profile) -> Iterator[str]:
    if slot.role and profile.role != slot.role:
        yield f"its role is {quoted(profile.role)}, not {quoted(slot.role)}"
    for need in slot.capabilities:
        if not any(
            c[:1] == [need.task_type] and set(need.stack) <= set(c[1:])
            for c in profile.capabilities
        ):
            stack = f" with {', '.join(need.stack)}" if need.stack else ""
            yield f"it lacks the capability {need.task_type}{stack}"
    if least := slot.min_level:
        floor = max(least.acx_level or 0, 5 * TIERS.index(least.career_tier or TIERS[0]))
        if profile.level is None:
            yield "it has no proven level"
        elif profile.level.level < floor:
            yield f"its proven level is {profile.level.level}, below {floor}"
