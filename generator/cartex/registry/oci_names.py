"""The tag of a release in an OCI repository that holds a whole Exchange, and the hosts that need one.

`cartex push` gives releases these tags, and the site's pages show them. This module does no I/O.
"""

import re

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import sha256_hex
from cartex.core.base.kinds import KINDS

SINGLE_REPOSITORY_HOSTS = re.compile(
    r"registry\.gitlab\.com|(.+\.)?docker\.io|.+\.amazonaws\.com|public\.ecr\.aws"
)
"""Matches the hosts of GitLab.com, Docker Hub and ECR, which allow no repository for each artifact."""
_MAX_TAG_LENGTH = 128
RELEASE_TAG = re.compile(rf"(?:{'|'.join(KINDS)})_(?:[^_]+_[^_]+_[0-9].*|.*__[0-9a-f]{{32}})")
"""Matches the tags that `release_tag` returns."""


def release_tag(coordinate: Coordinate) -> str:
    """Return the tag of a release in a repository that holds a whole Exchange.

    It is `KIND_PUBLISHER_ID_VERSION`, with `_` for a `+`. If that is too long for a tag, or could
    also be the tag of another release, it ends in a hash of the release's full name.
    """
    parts = (coordinate.kind, coordinate.publisher, coordinate.id, coordinate.version)
    tag = re.sub("[+/]", "_", "_".join(parts))
    if len(tag) <= _MAX_TAG_LENGTH and not re.search("[_/]", "".join(parts)):
        return tag
    ending = "__" + sha256_hex(" ".join(parts).encode())[:32]
    return tag[: _MAX_TAG_LENGTH - len(ending)] + ending
