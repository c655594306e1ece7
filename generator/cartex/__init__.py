"""Sign, verify and publish agent skills, context and plans, with no server.

    >>> import cartex
    >>> report = cartex.verify(Path("reviewer.acx").read_bytes())
    >>> report.ok, report.publisher

This module lists the library's public names. Each is imported when it is first used, so that a
command loads only the modules that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cartex.moved import keep_released_paths_importable

if TYPE_CHECKING:
    from cartex.agent.memory.store import MemoryStore
    from cartex.api import check_plan, inspect, inspect_records, lint, load_plan, verify
    from cartex.core.artifacts.plan.check import PlanReport
    from cartex.core.artifacts.plan.monitor import Monitor
    from cartex.core.artifacts.properties import Verdict
    from cartex.core.base.findings import CartexError, Finding, Refused
    from cartex.core.base.limits import Limits
    from cartex.core.reports import Integrity, Report
    from cartex.core.review.inspect import Inspection
    from cartex.core.review.lint import LintReport
    from cartex.core.search.index import Hit, SearchIndex
    from cartex.core.trust.labels import Trust

__version__ = "0.2.0"

__all__ = [
    "CartexError",
    "Finding",
    "Hit",
    "Inspection",
    "Integrity",
    "Limits",
    "LintReport",
    "MemoryStore",
    "Monitor",
    "PlanReport",
    "Refused",
    "Report",
    "SearchIndex",
    "Trust",
    "Verdict",
    "check_plan",
    "inspect",
    "inspect_records",
    "lint",
    "load_plan",
    "verify",
]

_NAMES_BY_MODULE = {
    "cartex.agent.memory.store": ("MemoryStore",),
    "cartex.api": ("check_plan", "inspect", "inspect_records", "lint", "load_plan", "verify"),
    "cartex.core.artifacts.plan.check": ("PlanReport",),
    "cartex.core.artifacts.plan.monitor": ("Monitor",),
    "cartex.core.artifacts.properties": ("Verdict",),
    "cartex.core.base.findings": ("CartexError", "Finding", "Refused"),
    "cartex.core.base.limits": ("Limits",),
    "cartex.core.reports": ("Integrity", "Report"),
    "cartex.core.review.inspect": ("Inspection",),
    "cartex.core.review.lint": ("LintReport",),
    "cartex.core.search.index": ("Hit", "SearchIndex"),
    "cartex.core.trust.labels": ("Trust",),
}

keep_released_paths_importable()  # This adds an import hook for the old paths of moved modules.


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'cartex' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
