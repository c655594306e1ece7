"""Choose among the releases of an artifact by an npm-style version range, and report their status.

This module works on catalog entries that the caller has fetched. It does no I/O.
"""

from cartex.core.base.findings import Finding, Refused, UsageError, error, warning
from cartex.core.base.messages import listing
from cartex.core.base.specs import Spec
from cartex.core.base.versions import precedence, range_matcher
from cartex.core.exchange.catalog import CatalogEntry


def resolve(spec: Spec, releases: list[CatalogEntry]) -> CatalogEntry:
    """Return the highest release that is in the range of `spec` and is not withdrawn.

    If every release in the range is withdrawn, return the highest, so that the caller can say why.
    A pre-release is chosen only if the range asks for it, or if there is no range and the artifact
    has only pre-releases.
    """
    if len(kinds := sorted({release.kind for release in releases})) > 1:
        raise UsageError(f"Several kinds have this name. Say which, as in {kinds[0]}:{spec}.")
    releases = sorted(releases, key=lambda release: precedence(release.version), reverse=True)
    wants_latest = spec.range in (None, "latest")
    is_in_range = range_matcher("*" if wants_latest else str(spec.range))
    candidates = [release for release in releases if is_in_range(release.version)]
    if wants_latest and not candidates:
        candidates = releases
    if not candidates:
        versions = listing(release.version for release in releases)
        message = f"No version is in this range. The versions are: {versions}."
        raise Refused(error("release-unknown", message, str(spec)))
    available = (release for release in candidates if release.lifecycle.status != "withdrawn")
    return next(available, candidates[0])


def status_findings(release: CatalogEntry) -> list[Finding]:
    """Return an error for a withdrawn release, and a warning for any other that is not active."""
    lifecycle = release.lifecycle
    if lifecycle.status == "active":
        return []
    message = f"It is {lifecycle.status}: {lifecycle.reason}"
    if lifecycle.successor:
        message += f" Use {lifecycle.successor.coordinate}."
    if lifecycle.advisory:
        message += f" See {lifecycle.advisory}"
    if lifecycle.status == "withdrawn":
        return [error("release-withdrawn", message, str(release.coordinate))]
    return [warning("release-deprecated", message, str(release.coordinate))]
