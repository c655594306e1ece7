"""Find network hosts, commands that download and run code, and hidden characters in a text.

Each is reported as a fact: something that a reviewer should see, which is not a judgement of
safety. They are found by their usual spellings, so an author who wants to hide one can. Nothing
that is found is run or contacted.
"""

import re
from collections.abc import Iterable, Iterator

from cartex.core.artifacts.description import Fact
from cartex.core.review.facts import KINDS_BY_URGENCY
from cartex.core.review.facts.download_and_run import find_download_and_run
from cartex.core.review.facts.hidden import find_hidden_text
from cartex.core.review.facts.hosts import find_hosts
from cartex.core.review.readings import JoinedLines, ascii_lower

# JSON may write any character as an escape. This matches those that stand for printable ASCII.
_ESCAPED_ASCII = re.compile(r"\\(?:/|u00([2-7][0-9a-fA-F]))")
_JOIN_INSIDE_WORD = re.compile(r"\\(?<=\S\\)\r?\n\S")
# Most strings of a JSON artifact are single names, which can hold no fact.
_PLAIN_NAME = re.compile(r"[\w.-]*+", re.ASCII)


def in_order(facts: Iterable[Fact]) -> list[Fact]:
    """Return the facts without duplicates, with the most urgent kinds first."""
    return sorted(dict.fromkeys(facts), key=lambda fact: KINDS_BY_URGENCY.index(fact.kind))


def text_facts(path: str, text: str) -> Iterator[Fact]:
    """Yield the facts in `text`, in order of line. `path` only labels them."""
    if _PLAIN_NAME.fullmatch(text):
        return
    facts = hidden_text_facts(path, text) + commands_and_hosts(path, text, with_hosts=True)
    yield from sorted(facts, key=lambda fact: fact.line or 0)


def hidden_text_facts(path: str, text: str) -> list[Fact]:
    """Return a fact for each run of hidden characters."""
    return [Fact("hidden-text", detail, path, line) for line, detail in find_hidden_text(text)]


def commands_and_hosts(path: str, text: str, *, with_hosts: bool) -> list[Fact]:
    """Return a fact for each command that downloads and runs code, and for each host if asked."""
    text = _ESCAPED_ASCII.sub(lambda match: chr(int(match[1] or "2f", 16)), text.replace("\0", ""))
    facts = list(_facts_in_lines(path, JoinedLines(text), with_hosts))
    if _JOIN_INSIDE_WORD.search(text):
        # In a comment or in Markdown, a backslash at the end of a line doesn't join two words.
        facts += not_yet_listed(_facts_in_lines(path, JoinedLines(text, " "), with_hosts), facts)
    return facts


def not_yet_listed(facts: Iterable[Fact], listed: Iterable[Fact]) -> list[Fact]:
    """Return the facts from a second reading of a file that the first reading didn't give."""

    def identity(fact: Fact) -> tuple[str, object]:
        return fact.kind, fact.line if fact.kind == "download-and-run" else fact.detail

    known = set(map(identity, listed))
    return [fact for fact in facts if identity(fact) not in known]


def _facts_in_lines(path: str, lines: JoinedLines, with_hosts: bool) -> Iterator[Fact]:
    lowered = ascii_lower(lines.text)
    for offset, command in find_download_and_run(lines.text, lowered):
        yield Fact("download-and-run", command, path, lines.line_at(offset))
    for offset, host in find_hosts(lowered) if with_hosts else ():
        yield Fact("host", host, path, lines.line_at(offset))
