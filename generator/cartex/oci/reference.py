"""Parse and build OCI references, the addresses of the form `oci://HOST/REPOSITORY:TAG`.

Names are checked here, because an OCI registry answers an invalid name with an unhelpful 404. This
module touches no file or network.
"""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.base.kinds import KINDS
from cartex.core.base.messages import quoted
from cartex.registry.oci_names import release_tag

_PART = r"[a-z0-9]+(?:(?:\.|_|__|-+)[a-z0-9]+)*"
_REPOSITORY = rf"{_PART}(?:/{_PART})*"
_TAG = r"[A-Za-z0-9_][A-Za-z0-9._-]{0,127}"
_HOST = r"(?:[A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9a-fA-F:]+\])(?::[0-9]{1,5})?"
_REFERENCE = re.compile(
    rf"oci://({_HOST})/({_REPOSITORY})/?(?::({_TAG})|@(sha256:[0-9a-f]{{64}}))?"
)
LATEST = "latest"


def _is_host(text: str) -> bool:
    """Return whether `text` is a valid host name or IP address, with an optional valid port.

    A port above 65535 would wrap around and reach another server.
    """
    try:
        parts = urlsplit(f"//{text}")
        name = str(parts.hostname)
        if re.fullmatch(r"[0-9.]+|.*:.*", name):
            ip_address(name)
        return parts.port != 0 and bool(name.encode("idna"))
    except ValueError:
        return False


@dataclass(frozen=True, slots=True)
class Reference:
    """The address of one manifest in an OCI registry."""

    host: str
    repository: str
    tag: str = LATEST
    """A tag, or a digest such as `sha256:...`. Only a digest contains a colon."""

    @classmethod
    def parse(cls, text: str) -> "Reference":
        """Parse `oci://HOST/REPOSITORY`, optionally followed by `:TAG` or `@DIGEST`.

        Raise `UsageError` if `text` doesn't have that form.
        """
        match = _REFERENCE.fullmatch(text)
        if match is None or not _is_host(match[1]):
            shown = quoted(re.sub(r"(?<=//)[^/]*@", "", text))  # Never echo a password.
            raise UsageError(
                f"{shown} is not an OCI reference. Write oci://HOST/PREFIX, with the prefix in "
                "lowercase, as in oci://registry.example.com/team/exchange."
            )
        return cls(match[1], match[2], match[3] or match[4] or LATEST)

    def of_artifact(
        self, coordinate: Coordinate, *, single_repository: bool = False
    ) -> "Reference":
        """Return the reference of a release that belongs to the Exchange at this reference.

        A tag can't hold `+` and a version can't hold `_`, so the tag has `_` for each `+`. Raise
        `Refused` if OCI doesn't allow the resulting name.
        """
        if single_repository:
            return Reference(self.host, self.repository, release_tag(coordinate))
        kind_folder = KINDS[coordinate.kind].folder
        repository = f"{self.repository}/{kind_folder}/{coordinate.publisher}/{coordinate.id}"
        tag = coordinate.version.replace("+", "_")
        if (
            len(repository) > 255
            or not re.fullmatch(_REPOSITORY, repository)
            or not re.fullmatch(_TAG, tag)
        ):
            message = (
                f"OCI doesn't allow the name {repository}:{tag}. "
                "Push with --single-repository, or publish it under a shorter or plainer name."
            )
            raise Refused(error("oci-name-invalid", message, coordinate.registry_path))
        return Reference(self.host, repository, tag)

    def __str__(self) -> str:
        return f"{self.host}/{self.repository}{'@' if ':' in self.tag else ':'}{self.tag}"
