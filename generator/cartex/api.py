"""The library's calls: the core, given this device's clock and Ed25519."""

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING

from cartex.core.base.limits import LIMITS, Limits
from cartex.core.reports import Report
from cartex.core.review.inspect import Inspection
from cartex.core.review.inspect import inspect as inspect_artifact
from cartex.core.review.lint import LintReport
from cartex.core.review.lint import lint as lint_artifact
from cartex.core.trust.policy import TrustPolicy
from cartex.core.verify import verify as verify_artifact
from cartex.system.context import device_context

if TYPE_CHECKING:
    from cartex.core.artifacts.plan.check import PlanReport
    from cartex.core.artifacts.plan.plan import Plan
    from cartex.core.oacs.inspection import RecordsReport


def verify(
    data: bytes,
    *,
    trust: bytes | None = None,
    signer: bytes | str | None = None,
    require_trusted: bool = False,
    now: datetime | None = None,
    limits: Limits = LIMITS,
) -> Report:
    """Is this artifact intact, and who signed it? Bad `data` gives a report, never an exception.

    `trust` is a trust registry's JSON, and `signer` the PEM of the one public key to accept. If
    either can't be read, this raises `Refused`.
    """
    policy = TrustPolicy.parse(trust, signer, require_trusted=require_trusted)
    return verify_artifact(bytes(data), device_context(policy, now, limits))


def inspect(
    data: bytes, *, trust: bytes | None = None, now: datetime | None = None, limits: Limits = LIMITS
) -> Inspection:
    """What `verify` reports, and what the artifact holds."""
    return inspect_artifact(bytes(data), device_context(TrustPolicy.parse(trust), now, limits))


def inspect_records(
    *files: bytes,
    as_type: str | None = None,
    hmac_key: bytes | None = None,
    actor: str | None = None,
    now: datetime | None = None,
) -> "list[RecordsReport]":
    """Check and explain OACS records, with one report for each file, as `capsule inspect` does."""
    from cartex.core.oacs import inspection

    context = device_context(now=now)
    return inspection.inspect_records(
        files, context, as_type=as_type, hmac_key=hmac_key, actor=actor
    )


def check_plan(
    data: bytes,
    *,
    formulas: Mapping[str, str] | None = None,
    reduce: bool = True,
    limits: Limits = LIMITS,
) -> "PlanReport":
    """Decide the properties of a plan or workflow. `formulas` maps more names to CTL formulas."""
    from cartex.core.artifacts.plan import check

    return check.check_plan(
        bytes(data), device_context(limits=limits), formulas=formulas, reduce=reduce
    )


def load_plan(data: bytes, *, limits: Limits = LIMITS) -> "Plan":
    """A plan to give to `Monitor`. Raises `Refused` if the file holds none."""
    from cartex.core.artifacts.plan import check

    return check.load_plan(bytes(data), device_context(limits=limits))


def lint(data: bytes, *, limits: Limits = LIMITS) -> LintReport:
    """Is this artifact, signed or a draft, fit to publish?"""
    return lint_artifact(bytes(data), device_context(limits=limits))
