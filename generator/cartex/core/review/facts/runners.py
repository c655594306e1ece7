"""Find the commands that fetch code and run it by themselves, such as `npx` and `uvx`.

A runner counts even if the package may be installed already, because it is fetched if it is not.
Installing a package from a registry by its name doesn't count, but installing from a URL does.
"""

import re
from collections.abc import Iterator

from cartex.core.review.readings import offsets_of

KEYWORDS = (
    *("npx", "npm", "yarn ", "bun", "uvx", "uv ", "pip", "deno ", "go run", "nix run", "jbang"),
    *("mshta", "msiexec", "regsvr32", "powershell", "pwsh"),
)
"""A text in lower case can hold a runner only if it holds one of these."""

_OPTIONS = r"(?: ++-[^\s`]{0,80}+){0,8}"
_WORDS = r"(?: ++[^\s`|;&]{1,200}+){0,12}?"
_URL = r"""["']?https?://"""
# These words follow a runner's name in prose and in lists of tools, and are no packages.
_NOT_A_PACKAGE = (
    r"(?:a|an|and|are|as|at|but|by|can|commands?|does|for|from|has|if|in|instead|is|it|not|of|on|or"
    r"|required|runs?|that|the|then|to|via|was|when|which|will|with|without|npm|npx|pnpm|yarn|node"
    r"|bunx?|uvx?|pipx?|python3?)(?![\w@/-])"
)
_PACKAGE = rf"""(?!{_NOT_A_PACKAGE})["']?[a-z@$<{{%]"""
_NO_DOWNLOAD = rf"(?!{_OPTIONS}? ++--(?:no|no-install|offline|version|help)(?![\w-]))"
_RUNNER = re.compile(
    r"(?:(?<![\w.-])|(?<=\\n)|(?<=\bp)(?=np[mx]))(?:"
    r"(?:(?:npx|bunx|uvx)(?:\.cmd|\.exe|@[\w.]{1,20})?"
    rf"|npm{_OPTIONS} ++(?:(?<!pnpm )exec|x|dlx|create)|yarn ++(?:dlx|create)|bun ++(?:x|create)"
    r"|uv ++tool ++run|pipx ++run|nix run|jbang)"
    rf"{_NO_DOWNLOAD}{_OPTIONS} ++{_PACKAGE}"
    rf"|npm ++init(?: ++-y)? ++{_PACKAGE}"
    rf"|uv ++run{_OPTIONS} ++{_URL}"
    r"|uv ++run(?: ++-[^\s`]{1,80}+(?: ++[^\s`-][^\s`]{0,80}+)?){0,8}? ++--with[ =]"
    rf"""|deno ++(?:run|x|install|serve){_OPTIONS} ++["']?(?:https?://|npm:|jsr:)"""
    rf"|go run{_OPTIONS} ++[\w./-]{{1,200}}+@"
    rf"|(?:pip[3x]?|npm|uv tool|uv|yarn|bun) ++(?:install|i|add){_WORDS}"
    r"""(?<!-url)(?<!-links)(?<!index)(?<!registry)(?<!proxy)(?<! -[ifcr]) ++["']?"""
    r"(?:[\w\[\],-]{1,80}+@)?(?:git\+|github:|https?://)"
    rf"|(?:mshta|msiexec|regsvr32)(?:\.exe)?{_WORDS} ++(?:/i:)?{_URL}"
    rf"""|(?:powershell|pwsh)(?:\.exe)?{_WORDS} ++-e(?:c|nc\w*+)? ++["']?[a-z0-9+/]{{16}}"""
    r")"
)
# The settings of an MCP server give the program and its arguments apart, in either order.
_AS_SETTING = re.compile(
    r"""command["']?[ \t]*+[:=][ \t]*+["']?(?:[^\s"']{0,100}[/\\])?(?P<runner>p?npx|bunx|uvx)"""
    r"""(?:\.cmd|\.exe)?(?:["']|[ \t]*+$)""",
    re.MULTILINE,
)


def find_runners(lowered: str) -> Iterator[int]:
    """Yield the offset of each runner's command in a text that is in lower case."""
    for offset in offsets_of(KEYWORDS, lowered):
        if _RUNNER.match(lowered, offset):
            yield offset - (lowered[offset - 1 : offset] == "p")  # `pnpm` and `pnpx` end in one.
        elif lowered.startswith(("npx", "bunx", "uvx"), offset):
            setting = _AS_SETTING.search(lowered, max(0, offset - 130), offset + 12)
            if setting and setting.start("runner") in (offset, offset - 1):
                yield setting.start("runner")
