"""The functions of the public library, such as `cartex.verify` and `cartex.lint`.

Each takes the bytes of a file and passes them to `cartex.core`, together with what the core can't
get by itself: this device's clock and an Ed25519 implementation. None of them reads or writes a
file, or uses the network.
"""

from collections.abc import Iterable, Mapping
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
    from cartex.core.oacs.records_report import RecordsReport


def verify(
    data: bytes,
    *,
    trust: bytes | Iterable[bytes] | None = None,
    signer: bytes | str | Iterable[bytes | str] | None = None,
    require_trusted: bool = False,
    now: datetime | None = None,
    limits: Limits = LIMITS,
) -> Report:
    """Report whether an artifact is intact, and who signed it.

    Bad `data` gives a report, never an exception. `trust` is the JSON of a trust registry or of a
    `cartex-keys.json`, and `signer` is the PEM of the only public key to accept. Either may be a
    list of several. Raise `Refused` if one of those can't be read.
    """
    policy = TrustPolicy.parse(trust, signer, require_trusted=require_trusted)
    return verify_artifact(bytes(data), device_context(policy, now, limits))


def inspect(
    data: bytes,
    *,
    trust: bytes | Iterable[bytes] | None = None,
    signer: bytes | str | Iterable[bytes | str] | None = None,
    now: datetime | None = None,
    limits: Limits = LIMITS,
) -> Inspection:
    """Report what `verify` reports, and also what the artifact holds."""
    policy = TrustPolicy.parse(trust, signer)
    return inspect_artifact(bytes(data), device_context(policy, now, limits))


def inspect_records(
    *files: bytes,
    as_type: str | None = None,
    hmac_key: bytes | None = None,
    actor: str | None = None,
    now: datetime | None = None,
) -> "list[RecordsReport]":
    """Check and explain OACS records, as `cartex capsule inspect` does.

    OACS is the format of the context that one agent hands to another. Each file gets one report.
    """
    from cartex.core.oacs import records_report

    context = device_context(now=now)
    return records_report.inspect_records(
        files, context, as_type=as_type, hmac_key=hmac_key, actor=actor
    )


def check_plan(
    data: bytes,
    *,
    formulas: Mapping[str, str] | None = None,
    reduce: bool = True,
    limits: Limits = LIMITS,
) -> "PlanReport":
    """Check the properties of a plan or workflow, such as whether it can deadlock.

    `formulas` adds properties: it maps a name to a formula in the temporal logic CTL.
    """
    from cartex.core.artifacts.plan import check

    return check.check_plan(
        bytes(data), device_context(limits=limits), formulas=formulas, reduce=reduce
    )


def load_plan(data: bytes, *, limits: Limits = LIMITS) -> "Plan":
    """Return a plan to give to `Monitor`. Raise `Refused` if the file holds none."""
    from cartex.core.artifacts.plan import check

    return check.load_plan(bytes(data), device_context(limits=limits))


def lint(data: bytes, *, limits: Limits = LIMITS) -> LintReport:
    """Report whether an artifact is fit to publish. It need not be signed yet."""
    return lint_artifact(bytes(data), device_context(limits=limits))
