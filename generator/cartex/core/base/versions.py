"""Order version strings by the rules of Semantic Versioning."""

from semver import Version


def precedence(version: str) -> tuple[Version, str]:
    """Return a key that sorts versions from oldest to newest.

    SemVer gives build metadata (after `+`) no precedence, so it only breaks ties.
    """
    return Version.parse(version), version
