"""What capability grants allow. Unlike in `acs`, a denial wins whatever the order of the grants."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from cartex.core.base.messages import listing
from cartex.core.oacs.checks import has_expired
from cartex.core.oacs.models import CapabilityGrant, MemoryRecord
from cartex.core.reports import Reportable


@dataclass(frozen=True, slots=True)
class Request:
    """What an actor wants to do. A field that is None is not in question."""

    actor: str
    operation: str
    scope: Sequence[str] = ()
    depth: int | None = None
    namespace: str | None = None
    tool: str | None = None
    skill: str | None = None


@dataclass(frozen=True, slots=True)
class Decision(Reportable):
    ok: bool
    reason: str
    grant: str | None = None


def decide(request: Request, grants: Iterable[CapabilityGrant], now: datetime) -> Decision:
    own = [grant for grant in grants if grant.subject_actor_id == request.actor]
    for grant in own:
        if not _lapse(grant, now) and _covers(grant.denied_operations, request.operation):
            return Decision(False, f"{grant.id} denies {request.operation}", grant.id)
    shortfalls = []
    for grant in own:
        if not (shortfall := _lapse(grant, now) or _shortfall(grant, request)):
            return Decision(True, f"{grant.id} allows it", grant.id)
        shortfalls.append(f"{grant.id} {shortfall}")
    return Decision(False, "; ".join(shortfalls) or f"{request.actor} holds no grant")


def may_read(
    actor: str, memory: MemoryRecord, grants: Iterable[CapabilityGrant], now: datetime
) -> Decision:
    return decide(
        Request(actor, "memory.read", memory.scope, memory.depth, memory.namespace), grants, now
    )


def _covers(entries: list[str], name: str | None) -> bool:
    return name is None or name in entries or "*" in entries


def _lapse(grant: CapabilityGrant, now: datetime) -> str | None:
    if grant.status != "active":
        return f"is {grant.status}"
    return f"expired at {grant.expires_at}" if has_expired(grant.expires_at, now) else None


def _shortfall(grant: CapabilityGrant, request: Request) -> str | None:
    """Operations never imply one another, and one grant must hold every scope tag by itself."""
    for entries, name in (
        (grant.allowed_operations, request.operation),
        (grant.namespaces_allowed, request.namespace),
        (grant.tools_allowed, request.tool),
        (grant.skills_allowed, request.skill),
    ):
        if not _covers(entries, name):
            return f"doesn't cover {name}"
    if lacking := [tag for tag in request.scope if not _covers(grant.scope, tag)]:
        return f"doesn't cover the scope {listing(lacking)}"
    if not request.scope and grant.scope and "*" not in grant.scope:
        return "is for a scope, and this has none"
    if request.depth is not None and request.depth > grant.memory_depth_allowed:
        return f"stops at D{grant.memory_depth_allowed}"
    return None
