"""Open the registry that --registry names, so that a mistyped name never goes unnoticed.

A registry is the operator's folder of releases and keys. This module only lists that folder, and
prints a warning.
"""

from pathlib import Path

from cartex.cli.shared.output import show_findings
from cartex.core.base.findings import warning
from cartex.registry.layout import Registry


def open_registry(root: Path, *, may_create: bool = False) -> Registry:
    """Return the registry at `root`, and print a warning if it is a new one.

    Raise `Unreachable` if the folder is missing or has only other content, unless `may_create`.
    """
    registry = Registry(root)
    if not may_create:
        registry.require_existing()
    if not registry.is_started():
        message = (
            f"There is no registry at {root} yet, so this starts a new registry there. "
            "If you meant another, check --registry."
        )
        show_findings([warning("registry-new", message)], err=True)
    return registry
