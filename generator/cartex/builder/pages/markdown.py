"""Convert publishers' Markdown to HTML that runs nothing, loads nothing and hides nothing.

An agent reads a skill's Markdown source, so the page must show all of that source to a reviewer.
Raw HTML, character entities and link definitions could each hide text, and the parser has no option
to turn them off. So the character that introduces each is replaced with a control character before
parsing, and restored as plain text afterwards. Every tag in the result is then one that the parser
made. This module does no I/O.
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
_EXTENSIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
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
    """Return the Markdown `text` as HTML that is safe to put in a page."""
    source = visible(text)  # This spells out control characters, so the text has no placeholder.
    for mask in _MASKS:
        source = mask.pattern.sub(mask.placeholder, source)
    html = pyromark.html(source, options=_EXTENSIONS)
    html = _HEADING.sub(_lower_heading, html)
    html = _STYLING.sub(r"<\1>", html)
    html = _IMAGE.sub(_image_as_text, html)
    html = _LINK.sub(_web_link, html)
    for mask in _MASKS:
        html = html.replace(mask.placeholder, mask.html)
    return Markup(html)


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
