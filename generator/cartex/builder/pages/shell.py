"""The page shell: the HTML around every page's content, with the header, navigation and footer.

MkDocs Material builds the shell once, when the package is built. This module reads it from the
package's assets, fills it in for each page, and adds a Content Security Policy. It writes nothing.

The theme marks each part that varies (a slot) as `<!--slot:NAME-->default<!--/slot-->`. MkDocs
builds the shell in a deeper folder than any other page. Its relative links therefore have a unique
prefix, which is replaced to make them work from a page at any depth.
"""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path

from markupsafe import Markup

from cartex.core.base.findings import Unreachable

ASSETS = Path(__file__).parents[2] / "_assets"
_SHELL_TO_DOCS = "../../../../../.."
_SLOT = re.compile(r"<!--slot:(\w+)-->(.*?)<!--/slot-->", re.DOTALL)
_INLINE_SCRIPT = re.compile(r"<script>(.*?)</script>", re.DOTALL)
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval' {hashes}; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; worker-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'"
)


def require_assets() -> None:
    """Raise `Unreachable` if this copy of Cartex lacks the site's prebuilt files."""
    if not (ASSETS / "shell.html").is_file():
        raise Unreachable(
            "This copy of Cartex lacks its site assets. Reinstall it, or run `make setup`."
        )


class PageShell:
    """An HTML page with slots, which can be filled any number of times."""

    def __init__(self, html: str) -> None:
        # The list is: fixed text, then for each slot its name, its default and the text after it.
        self._parts = _SLOT.split(html)
        hashes = " ".join(_script_hash(script) for script in _INLINE_SCRIPT.findall(html))
        policy = _CONTENT_SECURITY_POLICY.format(hashes=hashes)
        self._policy = f'<meta http-equiv="Content-Security-Policy" content="{policy}">'

    def fill(self, **slots: Markup) -> bytes:
        """Return the page with these slots filled, and the others left at their defaults.

        The inserted HTML is not scanned again, so nothing in it can be mistaken for a slot.
        """
        filled = {"policy": self._policy, **slots}
        parts = self._parts
        pieces = [parts[0]]
        for name, default, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            pieces += [filled.get(name, default), after]
        return "".join(pieces).encode()


@cache
def shell_at(root: str) -> PageShell:
    """Return the shell for a page whose link to the site's top folder is `root`, such as `../`."""
    html = (ASSETS / "shell.html").read_text(encoding="utf-8")
    return PageShell(
        html.replace(f"{_SHELL_TO_DOCS}/../", root).replace(_SHELL_TO_DOCS, f"{root}docs")
    )


def _script_hash(script: str) -> str:
    """Return the hash by which a Content Security Policy allows one inline script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
