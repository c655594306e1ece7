"""Decide whether an actor, such as a person or an agent, is permitted to do something.

Permissions are given by capability grants, which are records of the OACS format. A denial wins
whatever the order of the grants, unlike in OACS's own program, `acs`. This module only returns a
decision. It enforces nothing, and touches no file, network or clock.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from cartex.core.base.messages import listing
from cartex.core.oacs.checks import has_expired
from cartex.core.oacs.models import CapabilityGrant, MemoryRecord
from cartex.core.reports import Reportable


@dataclass(frozen=True, slots=True)
class Request:
    """What an actor wants to do. A field that is None is not checked."""

    actor: str
    operation: str
    scope: Sequence[str] = ()
    depth: int | None = None
    namespace: str | None = None
    tool: str | None = None
    skill: str | None = None


@dataclass(frozen=True, slots=True)
class Decision(Reportable):
    """Whether a request is allowed, and why."""

    ok: bool
    reason: str
    grant: str | None = None
    """The id of the grant that allowed or denied the request, if one did."""


def decide(request: Request, grants: Iterable[CapabilityGrant], now: datetime) -> Decision:
    """Allow a request if one of the actor's grants covers all of it, and none denies its operation.

    Only the grants that are active and unexpired at `now` count, for allowing and for denying.
    """
    actors_grants = [grant for grant in grants if grant.subject_actor_id == request.actor]
    for grant in actors_grants:
        if not _why_inactive(grant, now) and _covers(grant.denied_operations, request.operation):
            return Decision(False, f"{grant.id} denies {request.operation}", grant.id)
    reasons = []
    for grant in actors_grants:
        reason = _why_inactive(grant, now) or _why_insufficient(grant, request)
        if reason is None:
            return Decision(True, f"{grant.id} allows it", grant.id)
        reasons.append(f"{grant.id} {reason}")
    return Decision(False, "; ".join(reasons) or f"{request.actor} holds no grant")


def may_read(
    actor: str, memory: MemoryRecord, grants: Iterable[CapabilityGrant], now: datetime
) -> Decision:
    """Decide whether `actor` may read a memory, given its scope, depth and namespace."""
    request = Request(actor, "memory.read", memory.scope, memory.depth, memory.namespace)
    return decide(request, grants, now)


def _covers(entries: list[str], name: str | None) -> bool:
    """Return whether a grant's list holds `name` or "*". None needs no entry."""
    return name is None or name in entries or "*" in entries


def _why_inactive(grant: CapabilityGrant, now: datetime) -> str | None:
    """Return why a grant is not in force, as words to follow its id, or None if it is in force."""
    if grant.status != "active":
        return f"is {grant.status}"
    return f"expired at {grant.expires_at}" if has_expired(grant.expires_at, now) else None


def _why_insufficient(grant: CapabilityGrant, request: Request) -> str | None:
    """Return why a grant doesn't cover a request, as words to follow its id, or None if it does.

    One operation never implies another, and the grant must hold every scope tag by itself.
    """
    for entries, name in (
        (grant.allowed_operations, request.operation),
        (grant.namespaces_allowed, request.namespace),
        (grant.tools_allowed, request.tool),
        (grant.skills_allowed, request.skill),
    ):
        if not _covers(entries, name):
            return f"doesn't cover {name}"
    missing_tags = [tag for tag in request.scope if not _covers(grant.scope, tag)]
    if missing_tags:
        return f"doesn't cover the scope {listing(missing_tags)}"
    if not request.scope and grant.scope and "*" not in grant.scope:
        return "is limited to a scope, and the request has none"
    if request.depth is not None and request.depth > grant.memory_depth_allowed:
        return f"allows depths only up to D{grant.memory_depth_allowed}"
    return None
