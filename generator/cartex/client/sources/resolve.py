"""Choose a release by name and SemVer range."""

from collections.abc import Callable

from semantic_version import NpmSpec, Version

from cartex.core.base import names
from cartex.core.base.findings import Finding, Refused, UsageError, error, warning
from cartex.core.base.messages import listing, quoted
from cartex.core.base.specs import Spec
from cartex.core.base.versions import precedence
from cartex.core.exchange.catalog import CatalogEntry


def _matcher(wanted: str) -> Callable[[str], bool]:
    if "+" in wanted and names.is_valid(names.VERSION, wanted):
        return wanted.__eq__
    try:
        parsed = NpmSpec(" ".join(wanted.replace(",", " ").split()))
    except (ValueError, AttributeError):
        raise UsageError(
            f"{quoted(wanted)} is no range. Write 1.2.3, ^1.2, ~1.2 or >=1 <3."
        ) from None
    return lambda version: Version(version.partition("+")[0]) in parsed


def resolve(spec: Spec, releases: list[CatalogEntry]) -> CatalogEntry:
    """The highest that fits and isn't withdrawn. A pre-release must be asked for, or be all there is."""
    if len(kinds := sorted({release.kind for release in releases})) > 1:
        raise UsageError(f"Several kinds have this name. Say which, as in {kinds[0]}:{spec}.")
    releases = sorted(releases, key=lambda release: precedence(release.version), reverse=True)
    is_any = spec.range in (None, "latest")
    fits = _matcher("*" if is_any else str(spec.range))
    fitting = [r for r in releases if fits(r.version)] or (releases if is_any else [])
    if not fitting:
        versions = listing(release.version for release in releases)
        raise Refused(
            error("release-unknown", f"No version fits. There are: {versions}.", str(spec))
        )
    return next((r for r in fitting if r.lifecycle.status != "withdrawn"), fitting[0])


def standing(release: CatalogEntry) -> list[Finding]:
    """An error for a withdrawn release, and a warning for any other that isn't active."""
    state, where = release.lifecycle, str(release.coordinate)
    advice = [
        f"It is {state.status}: {state.reason}",
        *([f"Use {state.successor.coordinate}."] if state.successor else []),
        *([f"See {state.advisory}"] if state.advisory else []),
    ]
    if state.status == "withdrawn":
        return [error("release-withdrawn", " ".join(advice), where)]
    return (
        [] if state.status == "active" else [warning("release-deprecated", " ".join(advice), where)]
    )
