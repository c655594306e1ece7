"""Make the web address of a folder in a git repository. This module does no I/O."""

import re
from urllib.parse import quote

from cartex.core.artifacts.cartridge.origin import Origin

_ADDRESS = re.compile(
    r"(?P<scheme>https?://|ssh://[\w.-]+@|git://|[\w.-]+@)"
    r"(?P<host>[a-z0-9.-]+)(:\d+(?=/))?[:/](?P<name>[\w.~+%/-]+?)(\.git)?/?",
    re.ASCII,
)
_FOLDER_VIEWS = {
    "github.com": "tree",
    "gitlab.com": "-/tree",
    "codeberg.org": "src/commit",
    "bitbucket.org": "src",
}


def web_address(origin: Origin) -> str | None:
    """Return the page of the folder at its commit, or on an unknown host the repository's URL.

    Return None if a browser can't open the repository.
    """
    address = _ADDRESS.fullmatch(origin.repository)
    if address and (view := _FOLDER_VIEWS.get(address["host"])):
        path = "" if origin.path == "." else f"/{quote(origin.path)}"
        return f"https://{address['host']}/{address['name']}/{view}/{origin.commit}{path}"
    return origin.repository if origin.repository.startswith(("https://", "http://")) else None
