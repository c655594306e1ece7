"""What a reviewer must see in any text: hosts, download-and-run commands, and hidden characters.

These are found by their usual spellings. Someone who wants to hide one from this list can.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

from cartex.core.artifacts.description import Fact
from cartex.core.base.messages import count, printable, unusual

KINDS = ("download-and-run", "hidden-text", "hook", "tool", "waiver", "script", "binary", "host")
"""The most urgent first."""

_FETCH = r"""(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)(?:\.exe)?["']?(?=[\s\\$])"""


def _command(start: str) -> str:
    """A command and its rest, over continued lines.

    The rest may hold its name once more, as a URL can. More would let a flood of them take minutes.
    """
    rest = rf"(?:(?!\b{start})[^\n`]|(?<=[\\|])\r?\n){{0,400}}?"
    return rf"\b{start}{rest}(?:{start}{rest})??"


_INTERPRETER = (
    r"(?:(?:ba|z|da|k|fi)?sh|python[\d.]*+(?!\s++-[mc]\b)|node|perl|ruby|php|pwsh|powershell"
    r"|iex|invoke-expression)(?![\w.-])"
)
_RUN = (
    r"(?:sudo\s++(?:-\S{1,80}+\s++){0,8})?(?:[\w/]{0,80}/)?(?:env\s++)?"
    r"(?:\w{1,80}+=\S{0,200}+\s++){0,8}" + _INTERPRETER
)
# Each has a plain word to look for first, which is far quicker than the pattern.
_DOWNLOAD_AND_RUN = (
    (("curl", "wget", "iwr", "irm", "invoke-"), _command(_FETCH) + rf"(?<!\|)\|\s*{_RUN}"),
    (
        ("curl", "wget"),
        _command(_FETCH) + r"(?:&&|;)\s*(?:sudo\s+)?(?:chmod\s++\S{0,20}[x7]|\./|(?:ba|z)?sh\s)",
    ),
    (
        ("(curl", "(wget"),
        rf"""\b(?:{_INTERPRETER}|eval|source)\s++(?:-\w++\s++){{0,8}}["']?[$<]\({_FETCH}""",
    ),
    (
        ("iex", "invoke-ex"),
        _command(r"(?:iex|invoke-expression)\b") + rf"(?:downloadstring|{_FETCH})",
    ),
    (("base64",), _command(r"base64\s++(?:-d|--decode)") + rf"\|\s*{_RUN}"),
    (("exec(", "eval("), _command(r"(?:exec|eval)\(") + r"(?:urlopen|requests\.get|fetch)\("),
    (
        ("npx", "bunx", "uvx", "dlx", "pipx"),
        r"(?<![\w-])(?:npx|bunx|uvx|(?:pnpm|yarn) dlx|pipx run) +[-@\w]",
    ),
)
_SIGNS = {word: word.encode() for words, _ in _DOWNLOAD_AND_RUN for word in words}
_HOST = (
    r"://(?<=[a-z]://)(?:[^/\s@\"'<>`]{0,200}@)?((?:[\w-]{1,63}\.){1,9}[\w-]{1,63}|localhost|\[[0-9a-f:]+\])"
    r"|@(?<=git@)([\w.-]{3,200}):"
)
_HIDDEN = (
    r"[\x00-\x08\x0e-\x1f\x7f\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    r"\u3164\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff]+|[\ufe00-\ufe0f]{2,}"
)
_JOINERS = ("\u200c", "\u200d")

_compiled = cache(re.compile)  # Only when first needed: verifying never gets here.


def in_order(facts: Iterable[Fact]) -> list[Fact]:
    return sorted(dict.fromkeys(facts), key=lambda fact: KINDS.index(fact.kind))


def text_facts(path: str, text: str) -> Iterator[Fact]:
    found = sorted([*_commands(text), *_hosts(text), *_hidden(text)])
    line, position = 1, 0
    for start, kind, detail in found:
        line, position = line + text.count("\n", position, start), start
        yield Fact(kind, detail, path, line)


def _commands(text: str) -> Iterator[tuple[int, str, str]]:
    lowered = text.encode(errors="replace").lower()
    present = {word for word, x in _SIGNS.items() if x in lowered and _starting(x).search(lowered)}
    for words, pattern in _DOWNLOAD_AND_RUN if present else ():
        if not present.isdisjoint(words):
            for match in _compiled(pattern, re.IGNORECASE).finditer(text):
                rest = re.split(r"[\n`]", text[match.end() : match.end() + 120])[0]
                yield match.start(), "download-and-run", " ".join((match[0] + rest).split())[:240]


@cache
def _starting(word: bytes) -> re.Pattern[bytes]:
    """The word where it starts one: `irm`, and not `confirm`."""
    literal = re.escape(word)
    return re.compile(rb"%s(?<!\w%s)" % (literal, literal) if word[:1].isalpha() else literal)


def _hosts(text: str) -> Iterator[tuple[int, str, str]]:
    first: dict[str, int] = {}
    for match in (
        _compiled(_HOST, re.IGNORECASE).finditer(text) if "://" in text or "git@" in text else ()
    ):
        first.setdefault((match[1] or match[2]).lower(), match.start())
    for host, start in first.items():
        yield start, "host", host if host.isascii() else f"{host} (written {host!a})"


def _hidden(text: str) -> Iterator[tuple[int, str, str]]:
    hidden = _compiled(_HIDDEN)
    for match in hidden.finditer(text) if hidden.search(unusual(text)) else ():
        run, start = match[0], match.start()
        if start == 0 and run == "\ufeff":
            continue
        if run in _JOINERS and not text[start - 1 : start].isascii():
            continue  # Emoji and many scripts are spelled with these.
        detail = f"U+{ord(run[0]):04X} {unicodedata.name(run[0], 'control character')}"
        if len(run) > 1:
            detail += f" and {count(len(run) - 1, 'more hidden character')}"
        if spelled := "".join(
            chr(ord(c) - 0xE0000) for c in run[:200] if 0xE0020 <= ord(c) < 0xE007F
        ):
            detail += f", spelling {printable(spelled)!r}"
        yield start, "hidden-text", detail
