"""Convert publishers' Markdown to HTML that runs nothing, loads nothing and hides nothing.

An agent reads a skill's Markdown source, so the page must show all of that source to a reviewer.
Raw HTML, character entities and link definitions could each hide text, and the parser has no option
to turn them off. So the character that introduces each is replaced with a control character before
parsing, and restored as plain text afterwards. Every tag in the result is then one that the parser
made.

Without link definitions and footnotes, no text can be repeated. Tables and nesting can still make
the HTML far larger than its source, so both are limited. This module does no I/O.
"""

import re
from typing import NamedTuple

import pyromark
from markupsafe import Markup

from cartex.core.base.messages import visible


class _Mask(NamedTuple):
    """A character to hide from the parser, its stand-in, and the HTML that finally shows it."""

    pattern: re.Pattern[str]
    placeholder: str
    html: str


_FIRST_HEADING = 3  # The page's own headings come above a publisher's.
_BASE_BYTES, _MAX_GROWTH = 200, 10  # The HTML may take this much, and this multiple of the text.
_DELIMITER_ROW = re.compile(r"[>|: \t]*+-[-|: \t]*+")
_LINE_END = re.compile(r"\r\n?|\n")
_MASKS = (
    _Mask(re.compile(r"<(?!https?://[^\s<>]*+>)"), "\1", "&lt;"),  # Raw HTML, but not <https://...>
    _Mask(re.compile(r"&(?=#?\w++;)"), "\2", "&amp;"),  # A character entity
    _Mask(re.compile(r"(?<=\]):"), "\3", ":"),  # A link definition
)
_HEADING = re.compile(r"<(/?)h([1-6])>")
# The page's Content Security Policy forbids the style that aligns a table's column. The language of
# a code block becomes a class, through which a publisher could apply the page's own styles.
_STYLING = re.compile(r'<(t[hd]|code) (?:style|class)="[^"]*">')
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"(?: title="([^"]*)")? />')
_LINK = re.compile(r'<a href="([^"]*)"(?: title="([^"]*)")?>')


def render(text: str) -> Markup:
    """Return the Markdown `text` as HTML that is safe to put in a page.

    If that HTML would be over ten times as large, return the text as a block of code instead.
    """
    source = visible(text)  # This spells out control characters, so the text has no placeholder.
    html = _to_html(source)
    if len(html.encode()) > _BASE_BYTES + _MAX_GROWTH * len(text.encode(errors="replace")):
        return Markup("<pre><code>{}</code></pre>\n").format(source)
    return Markup(html)


def _to_html(source: str) -> str:
    extensions = pyromark.Options.ENABLE_STRIKETHROUGH
    if _most_table_cells(source) <= len(source):
        extensions |= pyromark.Options.ENABLE_TABLES
    for mask in _MASKS:
        source = mask.pattern.sub(mask.placeholder, source)
    html = pyromark.html(source, options=extensions)
    html = _HEADING.sub(_lower_heading, html)
    html = _STYLING.sub(r"<\1>", html)
    html = _IMAGE.sub(_image_as_text, html)
    html = _LINK.sub(_web_link, html)
    for mask in _MASKS:
        html = html.replace(mask.placeholder, mask.html)
    return html


def _most_table_cells(source: str) -> int:
    """Return a number that is at least that of the cells in the bodies of the text's tables.

    The parser fills each short row up with empty cells, so a wide header over many short rows would
    cost their product. A table starts at its delimiter row, and ends at a blank line or before.
    """
    cells = columns = 0
    for line in _LINE_END.split(source) if "|" in source else ():
        if not line.strip(" \t"):
            columns = 0
        cells += columns
        if "|" in line and _DELIMITER_ROW.fullmatch(line):
            columns = max(columns, line.strip(">| \t").count("|") + 1)
    return cells


def _lower_heading(tag: re.Match[str]) -> str:
    slash, level = tag.groups()
    return f"<{slash}h{min(6, int(level) + _FIRST_HEADING - 1)}>"


def _image_as_text(tag: re.Match[str]) -> str:
    """Show an image's description, address and title, instead of loading it."""
    return f"<code>[image: {' '.join(filter(None, tag.group(2, 1, 3)))}]</code>"


def _web_link(tag: re.Match[str]) -> str:
    """Keep a link's address only if it is HTTP or HTTPS, and show its title as text."""
    is_web = tag[1].lower().startswith(("https://", "http://"))
    opening = f'<a href="{tag[1]}" rel="nofollow noopener noreferrer ugc">' if is_web else "<a>"
    return f"{opening}({tag[2]}) " if tag[2] else opening
