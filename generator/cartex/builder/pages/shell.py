"""The MkDocs Material shell, which is built once with the package and filled in for each page.

The theme marks what varies as `<!--slot:NAME-->default<!--/slot-->`. The shell page lies at a depth
that no other has, so its relative links can be found, and pointed at the root from any depth.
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
_POLICY = (
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval' {hashes}; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; worker-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'"
)


def require_assets() -> None:
    if not (ASSETS / "shell.html").is_file():
        raise Unreachable(
            "This copy of Cartex lacks its site assets. Reinstall it, or run `make setup`."
        )


class Shell:
    def __init__(self, html: str) -> None:
        self._parts = _SLOT.split(html)
        hashes = " ".join(_script_hash(script) for script in _INLINE_SCRIPT.findall(html))
        self._policy = (
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY.format(hashes=hashes)}">'
        )

    def fill(self, **slots: Markup) -> bytes:
        """One pass, so that nothing in a slot's content is ever taken for a marker."""
        filled = {"policy": self._policy, **slots}
        parts = self._parts
        pieces = [parts[0]]
        for name, default, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            pieces += [filled.get(name, default), after]
        return "".join(pieces).encode()


@cache
def shell_at(root: str) -> Shell:
    """The shell for a page whose way back to the Exchange's root is `root`, such as `../../`."""
    html = (ASSETS / "shell.html").read_text(encoding="utf-8")
    return Shell(html.replace(f"{_SHELL_TO_DOCS}/../", root).replace(_SHELL_TO_DOCS, f"{root}docs"))


def _script_hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
