"""Publishers' Markdown as HTML that can run nothing, load nothing and hide nothing.

Raw HTML, character entities and link definitions would each let text into a prompt that the page
doesn't show. The parser has no switch for them, so their first marks pass through it disguised as
control characters, of which `visible` has left none. Every tag in its output is then its own.
"""

import re

import pyromark
from markupsafe import Markup

from cartex.core.base.messages import visible

_FIRST_HEADING = 3  # The page's own headings come above a publisher's.
_EXTENSIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
_DISGUISES = (
    (re.compile(r"<(?!https?://[^\s<>]*+>)"), "\1", "\1", "&lt;"),
    (re.compile(r"&(?=#?\w++;)"), "\2", "\2", "&amp;"),
    (re.compile(r"\]:"), "]\3", "\3", ":"),
)
_HEADING = re.compile(r"(</?h[1-6]>)")
_LOWERED = {
    f"<{slash}h{level}>": f"<{slash}h{min(6, level + _FIRST_HEADING - 1)}>"
    for slash in ("", "/")
    for level in range(1, 7)
}
# The page's policy forbids a column's style, and a fence's words would become classes of the page.
_STYLING = re.compile(r'<(t[hd]|code) (?:style|class)="[^"]*">')
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"(?: title="([^"]*)")? />')
_LINK = re.compile(r'<a href="([^"]*)"(?: title="([^"]*)")?>')


def render(text: str) -> Markup:
    source = visible(text)
    for pattern, disguised, _, _ in _DISGUISES:
        source = pattern.sub(disguised, source)
    parts = _HEADING.split(pyromark.html(source, options=_EXTENSIONS))
    parts[1::2] = map(_LOWERED.__getitem__, parts[1::2])
    html = _STYLING.sub(r"<\1>", "".join(parts))
    html = _IMAGE.sub(_image_as_text, html)
    html = _LINK.sub(_web_link, html)
    for _, _, mark, shown in _DISGUISES:
        html = html.replace(mark, shown)
    return Markup(html)


def _image_as_text(tag: re.Match[str]) -> str:
    return f"<code>[image: {' '.join(filter(None, tag.group(2, 1, 3)))}]</code>"


def _web_link(tag: re.Match[str]) -> str:
    is_web = tag[1].lower().startswith(("https://", "http://"))
    opening = f'<a href="{tag[1]}" rel="nofollow noopener noreferrer ugc">' if is_web else "<a>"
    return f"{opening}({tag[2]}) " if tag[2] else opening
