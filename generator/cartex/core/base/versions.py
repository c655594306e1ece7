"""SemVer precedence."""

from semver import Version


def precedence(version: str) -> tuple[Version, str]:
    """A sort key. Build metadata has no precedence, so it only breaks ties."""
    return Version.parse(version), version
