"""Order version strings by the rules of Semantic Versioning, and match them with npm's ranges."""

from collections.abc import Callable

from semver import Version

from cartex.core.base import names
from cartex.core.base.findings import UsageError
from cartex.core.base.messages import quoted


def precedence(version: str) -> tuple[Version, str]:
    """Return a key that sorts versions from oldest to newest.

    SemVer gives build metadata (after `+`) no precedence, so it only breaks ties.
    """
    return Version.parse(version), version


def is_prerelease(version: str) -> bool:
    """Return whether `version` is a pre-release, such as `2.0.0-rc.1`."""
    return "-" in version.partition("+")[0]


def range_matcher(version_range: str) -> Callable[[str], bool]:
    """Return a test of whether a version is in the range. Raise `UsageError` if it is no range.

    Build metadata, such as `+abc`, is ignored unless the range is one exact version that has it.
    """
    from semantic_version import base as npm  # It is slow to import, and few commands need it.

    if "+" in version_range and names.is_valid(names.VERSION, version_range):
        return lambda version: version == version_range
    try:
        parsed = npm.NpmSpec(" ".join(version_range.replace(",", " ").split()))
    except (ValueError, AttributeError):
        raise UsageError(
            f"{quoted(version_range)} is no range. Write 1.2.3, ^1.2, ~1.2 or >=1 <3."
        ) from None
    return lambda version: npm.Version(version.partition("+")[0]) in parsed
