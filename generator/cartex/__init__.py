"""Sign, verify and publish agent skills, context and plans, with no server.

    >>> import cartex
    >>> report = cartex.verify(Path("reviewer.acx").read_bytes())
    >>> report.ok, report.publisher

Names load on first use, so that a command pays only for what it runs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cartex.api import check_plan as check_plan
    from cartex.api import inspect as inspect
    from cartex.api import inspect_records as inspect_records
    from cartex.api import lint as lint
    from cartex.api import load_plan as load_plan
    from cartex.api import verify as verify
    from cartex.core.appraisal import Inspection as Inspection
    from cartex.core.appraisal import LintReport as LintReport
    from cartex.core.findings import CartexError as CartexError
    from cartex.core.findings import Finding as Finding
    from cartex.core.findings import Refused as Refused
    from cartex.core.limits import Limits as Limits
    from cartex.core.plan.check import PlanReport as PlanReport
    from cartex.core.plan.monitor import Monitor as Monitor
    from cartex.core.properties import Verdict as Verdict
    from cartex.core.reports import Integrity as Integrity
    from cartex.core.reports import Report as Report
    from cartex.core.search.index import Hit as Hit
    from cartex.core.search.index import SearchIndex as SearchIndex
    from cartex.core.trust import Trust as Trust

__version__ = "0.1.0"

_EXPORTS = {
    "cartex.api": ("check_plan", "inspect", "inspect_records", "lint", "load_plan", "verify"),
    "cartex.core.appraisal": ("Inspection", "LintReport"),
    "cartex.core.findings": ("CartexError", "Finding", "Refused"),
    "cartex.core.limits": ("Limits",),
    "cartex.core.plan.check": ("PlanReport",),
    "cartex.core.plan.monitor": ("Monitor",),
    "cartex.core.properties": ("Verdict",),
    "cartex.core.reports": ("Integrity", "Report"),
    "cartex.core.search.index": ("Hit", "SearchIndex"),
    "cartex.core.trust": ("Trust",),
}


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'cartex' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _EXPORTS.values() for name in names)
