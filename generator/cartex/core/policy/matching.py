"""Compare a publisher, host, source or licence with a policy's allow list. It does no I/O."""

import re
from collections.abc import Sequence
from typing import Any

_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+]*)://(?:[^/@\\]*@)?(?P<host>[^/@\\]+)(?P<path>/.*)?", re.I
)
_GIT_ADDRESS = re.compile(r"[\w.-]+@(?P<host>[\w.-]+):(?P<path>.*)")
_ABSOLUTE_PATH = re.compile(r"[/\\]|[A-Za-z]:[/\\]")
# This matches ".." in any spelling, and control characters. Either can lead out of a folder.
_LEAVES_FOLDER = re.compile(r"(?:[/\\]|%2f|%5c)(?:\.|%2e){2}(?:[/\\;?#%]|\Z)|[\x00-\x1f]", re.I)
_DEFAULT_PORTS = {"https": ":443", "http": ":80", "ssh": ":22"}


def allows_publisher(allowed: Sequence[str], publisher: str) -> bool:
    """Return whether `publisher` is listed. `org.example.*` covers what is under `org.example`."""
    return any(
        publisher.startswith(entry[:-1]) if entry.endswith("*") else publisher == entry
        for entry in allowed
    )


def allows_host(allowed: Sequence[str], host: str) -> bool:
    """Return whether `host` is listed. `*.example.org` covers its subdomains, at any depth."""
    return any(
        host.endswith(entry[1:]) if entry.startswith("*") else host == entry for entry in allowed
    )


def allows_source(allowed: Sequence[str], source: str) -> bool:
    """Return whether `source` is a listed place, or lies under one."""
    if (place := normal_source(source)) is None:
        return False
    places = [place]
    if place.startswith("oci://"):  # A repository covers its tags and digests.
        places.append(re.sub(r"(?:[:@][^/]*)?/\Z", "/", place) if place.count("/") > 3 else place)
    entries = tuple(filter(None, map(normal_source, allowed)))
    return any(place.startswith(entries) for place in places)


def normal_source(source: str) -> str | None:
    """Return one spelling of a URL, git address or absolute path, which ends in a slash.

    Return None if it is none of these, or if it is unclear where it leads.
    """
    if _LEAVES_FOLDER.search(source):
        return None
    source = re.sub(r"\Afile://(?=/)", "", source)
    if _ABSOLUTE_PATH.match(source):
        return source.replace("\\", "/").rstrip("/") + "/"
    if address := _GIT_ADDRESS.fullmatch(source):
        source = f"ssh://{address['host']}/{address['path'].lstrip('/')}"
    url = _URL.fullmatch(source)
    if url is None or re.search(r"[?#]", source[: url.end("host")]):
        return None
    scheme = url["scheme"].lower()
    host = url["host"].lower().removesuffix(_DEFAULT_PORTS.get(scheme, ""))
    return f"{scheme}://{host}{(url['path'] or '').rstrip('/').removesuffix('.git')}/"


def allows_license(allowed: Sequence[str], expression: str) -> bool:
    """Return whether the listed licences satisfy an SPDX expression, whatever its letter case.

    `A OR B` needs one of the two, and `A AND B` needs both.
    """
    listed = {entry.lower() for entry in allowed}
    if " " not in expression and "(" not in expression:
        return expression.lower() in listed
    # These are slow to import, and most licences are a single id.
    from license_expression import AND, OR, Licensing

    from cartex.core.parsing.spdx import is_spdx_expression

    def is_satisfied(node: Any) -> bool:
        if isinstance(node, AND | OR):
            return (all if isinstance(node, AND) else any)(map(is_satisfied, node.args))
        return str(node).lower() in listed

    return is_spdx_expression(expression) and is_satisfied(
        Licensing().parse(expression, simple=True)
    )
