"""Find network hosts, commands that download and run code, and hidden characters in a text.

Each is reported as a fact: something that a reviewer should see, which is not a judgement of
safety. They are found by patterns for their usual spellings, so an author who wants to hide one
can. Nothing that is found is run or contacted.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from cartex.core.artifacts.description import Fact
from cartex.core.base.messages import count, printable, without_plain_ascii

KINDS_BY_URGENCY = (
    "download-and-run",
    "hidden-text",
    "hook",
    "tool",
    "waiver",
    "script",
    "binary",
    "host",
)
"""Every kind of fact, the most urgent first."""

_FETCH = r"""(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)(?:\.exe)?["']?(?=[\s\\$])"""


def _command_pattern(start: str) -> str:
    """Return a pattern for the command `start` and its arguments, over continued lines.

    The arguments may hold the command's name once more, as a URL can. If they could hold it any
    number of times, a text that repeats the name would take minutes to search.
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
# Each pattern comes with keywords, and is tried only if the text has one of them. Looking for a
# keyword is far quicker than running the pattern.
_DOWNLOAD_AND_RUN = (
    (("curl", "wget", "iwr", "irm", "invoke-"), _command_pattern(_FETCH) + rf"(?<!\|)\|\s*{_RUN}"),
    (
        ("curl", "wget"),
        _command_pattern(_FETCH)
        + r"(?:&&|;)\s*(?:sudo\s+)?(?:chmod\s++\S{0,20}[x7]|\./|(?:ba|z)?sh\s)",
    ),
    (
        ("(curl", "(wget"),
        rf"""\b(?:{_INTERPRETER}|eval|source)\s++(?:-\w++\s++){{0,8}}["']?[$<]\({_FETCH}""",
    ),
    (
        ("iex", "invoke-ex"),
        _command_pattern(r"(?:iex|invoke-expression)\b") + rf"(?:downloadstring|{_FETCH})",
    ),
    (("base64",), _command_pattern(r"base64\s++(?:-d|--decode)") + rf"\|\s*{_RUN}"),
    (
        ("exec(", "eval("),
        _command_pattern(r"(?:exec|eval)\(") + r"(?:urlopen|requests\.get|fetch)\(",
    ),
    (
        ("npx", "bunx", "uvx", "dlx", "pipx"),
        r"(?<![\w-])(?:npx|bunx|uvx|(?:pnpm|yarn) dlx|pipx run) +[-@\w]",
    ),
)
_KEYWORD_BYTES = {word: word.encode() for words, _ in _DOWNLOAD_AND_RUN for word in words}
_HOST = (
    r"://(?<=[a-z]://)(?:[^/\s@\"'<>`]{0,200}@)?((?:[\w-]{1,63}\.){1,9}[\w-]{1,63}|localhost|\[[0-9a-f:]+\])"
    r"|@(?<=git@)([\w.-]{3,200}):"
)
_HIDDEN = (
    r"[\x00-\x08\x0e-\x1f\x7f\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    r"\u3164\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff]+|[\ufe00-\ufe0f]{2,}"
)
_JOINERS = ("\u200c", "\u200d")

# The patterns are compiled on first use, because `verify` imports this module and needs none.
_compiled = cache(re.compile)


class _Match(NamedTuple):
    """A fact, located by its offset in the text."""

    start: int
    kind: str
    detail: str


def in_order(facts: Iterable[Fact]) -> list[Fact]:
    """Return the facts without duplicates, with the most urgent kinds first."""
    return sorted(dict.fromkeys(facts), key=lambda fact: KINDS_BY_URGENCY.index(fact.kind))


def text_facts(path: str, text: str) -> Iterator[Fact]:
    """Yield the facts in `text`, in order of position. `path` only labels them."""
    matches = sorted([*_find_download_and_run(text), *_find_hosts(text), *_find_hidden_text(text)])
    line, position = 1, 0
    for start, kind, detail in matches:
        line, position = line + text.count("\n", position, start), start
        yield Fact(kind, detail, path, line)


def _find_download_and_run(text: str) -> Iterator[_Match]:
    lowered = text.encode(errors="replace").lower()
    present = {
        word
        for word, encoded in _KEYWORD_BYTES.items()
        if encoded in lowered and _at_word_start(encoded).search(lowered)
    }
    if not present:
        return
    for words, pattern in _DOWNLOAD_AND_RUN:
        if not present.isdisjoint(words):
            for match in _compiled(pattern, re.IGNORECASE).finditer(text):
                rest = re.split(r"[\n`]", text[match.end() : match.end() + 120])[0]
                command = " ".join((match[0] + rest).split())
                yield _Match(match.start(), "download-and-run", command[:240])


@cache
def _at_word_start(word: bytes) -> re.Pattern[bytes]:
    """Return a pattern for `word` at the start of a word, so `irm` doesn't match `confirm`."""
    literal = re.escape(word)
    return re.compile(rb"%s(?<!\w%s)" % (literal, literal) if word[:1].isalpha() else literal)


def _find_hosts(text: str) -> Iterator[_Match]:
    """Yield the first mention of each host in a URL or a git address."""
    if "://" not in text and "git@" not in text:
        return
    first_position: dict[str, int] = {}
    for match in _compiled(_HOST, re.IGNORECASE).finditer(text):
        first_position.setdefault((match[1] or match[2]).lower(), match.start())
    for host, start in first_position.items():
        yield _Match(start, "host", host if host.isascii() else f"{host} (written {host!a})")


def _find_hidden_text(text: str) -> Iterator[_Match]:
    hidden = _compiled(_HIDDEN)
    if not hidden.search(without_plain_ascii(text)):
        return
    for match in hidden.finditer(text):
        run, start = match[0], match.start()
        if start == 0 and run == "\ufeff":
            continue  # This is a byte order mark.
        if run in _JOINERS and not text[start - 1 : start].isascii():
            continue  # Emoji and many scripts are spelled with these.
        detail = f"U+{ord(run[0]):04X} {unicodedata.name(run[0], 'control character')}"
        if len(run) > 1:
            detail += f" and {count(len(run) - 1, 'more hidden character')}"
        # Unicode tag characters are invisible copies of ASCII, so they can spell a message.
        if spelled := "".join(
            chr(ord(char) - 0xE0000) for char in run[:200] if 0xE0020 <= ord(char) < 0xE007F
        ):
            detail += f", spelling {printable(spelled)!r}"
        yield _Match(start, "hidden-text", detail)
